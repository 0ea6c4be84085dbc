// Gathers the stages of a routine.
#ifndef CUSIM_MODEL_LOWER_STAGES_H
#define CUSIM_MODEL_LOWER_STAGES_H

#include "model/lower/lowering.h"

// `items` is malloc'd. A zeroed Stages is empty.
typedef struct {
    Stage *items;
    int count;
} Stages;

// A reduction that has its scalar but no stage yet.
typedef struct {
    Reduction reduction;
    int depth; // it reads only the scalars of shallower ones
    Region region;
    int64_t cell;
} Pending;

static inline void stages_add(Stages *stages, Stage stage) {
    *APPEND(stages->items, stages->count) = stage;
}

// Groups reductions into few stages. It reorders `pending`.
void stages_add_reductions(Lowering *lowering, Stages *stages, Pending *pending, int count);

// Moves the stages into the program's arena, leaving `stages` empty.
Routine stages_finish(Lowering *lowering, Stages *stages);

#endif
