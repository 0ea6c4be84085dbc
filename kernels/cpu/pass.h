// A pass over memory: one stage, or several iterations of a sweep, on tiles of one shape.
#ifndef CUSIM_KERNELS_CPU_PASS_H
#define CUSIM_KERNELS_CPU_PASS_H

#include "kernels/cpu/code.h"
#include "kernels/cpu/tiling.h"
#include "plan/boxes.h"

typedef struct {
    const Sweep *sweep; // NULL for the general kernel of one stage
    const Form *forms;  // one for each stage
    int form_count, depth;
    const Boxes *boxes; // of a stage that changes only these, cell by cell; else NULL
    TileShape shape;
    Variant variant;
    struct KnownLaunch *launches; // the engine makes a few kinds again and again
    int launch_count;
} Pass;

// Asks for the code that it needs.
void pass_request(const Pass *pass, Requests *requests);

// The contracts are those of Backend.
void pass_describe(const Cpu *cpu, const Pass *pass, Text *line);
int pass_fit(const Pass *pass, int64_t remaining);
MUST_CHECK Status pass_launch(Cpu *cpu, Pass *pass, const Launch *launch, Error *error);
void pass_free(Pass *pass);

#endif
