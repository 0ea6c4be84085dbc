// A sweep is a run of map stages that may be iterated in one pass over memory.
#ifndef CUSIM_PLAN_SWEEP_H
#define CUSIM_PLAN_SWEEP_H

#include "plan/footprint.h"

// What each iteration advances: OP_STEP and the clock row, or OP_PASS.
typedef enum { SWEEP_STEPS, SWEEP_PASSES } SweepCounter;

typedef struct {
    const Stage *stages; // all STAGE_MAP
    int stage_count;
    SweepCounter counter;
    const bool *live;   // by field: whether its value is needed after the sweep
    int64_t iterations; // how many usually come in a row
} Sweep;

enum { SOURCE_WRITTEN = -1, SOURCE_DROPPED = -2 };

// Where each field is after `depth` iterations: SOURCE_WRITTEN if the kernel must store it,
// SOURCE_DROPPED if it is not live, or else the field whose input buffer holds it.
void sweep_sources(const Program *program, const Sweep *sweep, int depth, int *sources);

// What `depth` iterations read of each input to give one cell of every field, in a malloc'd array.
// A stage counts as a whole: it runs wherever any of its stores is wanted.
Footprint *sweep_footprints(const Program *program, const Sweep *sweep, int depth);

// Turns such footprints into those of one iteration more.
void sweep_widen(const Program *program, const Sweep *sweep, Footprint *footprints);

// How far one iteration reads on each axis, either way. Several read at most as many times as far.
void sweep_reach(const Program *program, const Sweep *sweep, int reach[AXES]);

// The time that an iteration takes on average, in passes of `depth`. A last, shorter pass moves as
// many bytes as a full one.
double sweep_passes_each(const Sweep *sweep, int depth);

// Turns the set of fields that are needed after some stages into the set needed before them. A
// break among them leads to their end.
void stages_step_back(const Program *program, const Stage *stages, int count, bool *live);

#endif
