// A sweep is a run of map stages that may be iterated in one pass over memory.
#ifndef CUSIM_KERNELS_SWEEP_H
#define CUSIM_KERNELS_SWEEP_H

#include "model/program.h"

// What each iteration advances: OP_STEP and the clock row, or OP_PASS.
typedef enum { SWEEP_STEPS, SWEEP_PASSES } SweepCounter;

typedef struct {
    const Stage *stages; // all STAGE_MAP
    int stage_count;
    SweepCounter counter;
    const bool *kept;   // by field: whether its value is needed after the sweep
    int64_t iterations; // how many usually come in a row
} Sweep;

enum { SOURCE_WRITTEN = -1, SOURCE_DROPPED = -2 };

// Where each field is after `depth` iterations: SOURCE_WRITTEN if the kernel must store it,
// SOURCE_DROPPED if it is not kept, or else the field whose input buffer holds it.
void sweep_sources(const Program *program, const Sweep *sweep, int depth, int *sources);

// How far one iteration reads on each axis, its stages' reaches added up. A stage's reach is its
// largest |offset|, filters included.
void sweep_reach(const Program *program, const Sweep *sweep, int reach[AXES]);

#endif
