// The processor, as the kinds of kernel see it.
#ifndef CUSIM_KERNELS_CPU_CPU_H
#define CUSIM_KERNELS_CPU_CPU_H

#include "kernels/cpu/cores.h"
#include "kernels/cpu/walls.h"
#include "kernels/host.h"

// One thread's memory, which it is the first to touch.
typedef struct {
    char *bytes;
    size_t capacity;
    Partial *partials; // one for each reduction of a stage
} Scratch;

typedef struct {
    Host host;
    Machine machine;
    Walls walls;
    Scratch *scratch; // by thread
    TeamFunction *team;
    double saved, rests_until; // by the team, in seconds
    FoldFunction *fold_float, *fold_double;
    ProductFunction *product;
} Cpu;

// Gives each thread, or only the first, this much scratch. It starts on a line.
MUST_CHECK Status cpu_reserve(Cpu *cpu, bool threaded, size_t bytes, Error *error);
void cpu_release(Cpu *cpu);

// Calls `task` once for each number below `count`. They should take about as long.
// `cycles` is roughly what they would take one thread, or 0 if one thread is to do them.
void cpu_run(Cpu *cpu, double cycles, int64_t count, Task *task, void *context);

// What a launch's first iteration sees of time.
Context cpu_context(const Cpu *cpu, const Launch *launch);

Folded cpu_fold(const Cpu *cpu, Type type, const void *cells, int count);
void cpu_add_folded(ReductionKind kind, const Folded *folded, Partial *partial);

#endif
