// A multigrid hierarchy on the device: its queue of tasks, and the messages between ranks.
#ifndef CUSIM_KERNELS_ENGINE_LEVELS_H
#define CUSIM_KERNELS_ENGINE_LEVELS_H

#include "kernels/engine/state.h"
#include "kernels/multigrid/hierarchy.h"

typedef struct LevelMessages LevelMessages;

enum { QUEUED_TASKS = 256 };

struct Levels {
    Engine *engine;
    const Multigrid *multigrid;
    Hierarchy hierarchy;
    LevelScene scene;
    LevelTask queue[QUEUED_TASKS];
    int queued;
    LevelMessages *messages; // by level that is cut
    float *staging;          // in host memory
    Evaluator *evaluator;    // of Multigrid.uniform
    bool is_ready;           // its coefficients are those of the fields
};

// The staging gets room for `floats` at least.
void levels_allocate(Levels *levels, int64_t floats);

// Tasks wait in the queue so that a back end can run many at once. An empty box makes none.
void levels_queue(Levels *levels, LevelTask task, Box box);
void levels_submit(Levels *levels);
// Submits them and waits, after which the host may use the staging.
void levels_finish(Levels *levels);

// Cells of a box, dense, with one array after another.
Outside levels_dense(float *cells, const Box *box);

// Whether levels_share has anything to do: for a level's owned cells just set, or just changed.
static inline bool levels_are_shared(const Levels *levels, int level, bool is_new) {
    const bool *cut = levels->hierarchy.cut;
    return (cut[0] || cut[1] || cut[2]) && level < levels->hierarchy.split_count + is_new;
}

// Gives every held cell of some arrays the value that its owner has. Collective.
void levels_share(Levels *levels, int level, int first_array, int count);

#endif
