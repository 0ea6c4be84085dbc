// Where a ring kernel's values wait, and when each level runs. None of this depends on the size of
// the tile.
#ifndef CUSIM_KERNELS_CUDA_RING_SCHEDULE_H
#define CUSIM_KERNELS_CUDA_RING_SCHEDULE_H

#include "kernels/cuda/ring/interior.h"

// Which reads of inputs go through rings. The others go to global memory.
typedef enum {
    STAGE_NOTHING,
    STAGE_SIDEWAYS, // those in the slices where some read leaves the thread's own column
    STAGE_STENCILS, // all reads of such an input
    STAGE_EVERYTHING,
} Staging;

// Which of the other reads of inputs wait in registers, if they are in the thread's own column.
typedef enum {
    QUEUE_NOTHING,
    QUEUE_EVERYTHING,
    QUEUE_STENCILS, // those of an input that is read in several slices
} Queueing;

typedef struct {
    int patch[2]; // the cells of a thread, along x and the rows
    Staging staging;
    // Whether a thread has the same column in every level, so that it can hand values on in
    // registers. Otherwise threads are dealt out anew over each level's region.
    bool columns;
    Queueing queues;
    bool lags; // whether rings are read a slice later, which leaves one barrier a slice
    int ahead; // the slices by which copies into rings run ahead
} RingStyle;

typedef enum { FROM_RING, FROM_QUEUE, FROM_MEMORY } Route;

// One row of a patch that a level reads. The offset along x is a multiple of the patch's width.
typedef struct {
    int source;
    int32_t offset[AXES];
    Route route;
} Access;

// A range of x and rows, as offsets from the tile's first and last cells.
typedef struct {
    int low[2], high[2];
} Margins;

typedef struct {
    Access *accesses; // sorted
    int access_count;
    Margins margins; // its region, in whole patches
    Margins frame;   // that threads are dealt out over
    int lead;        // it computes so many slices ahead of the march
    bool waits;      // for a barrier, before it starts
    bool folds;      // some of its rings have ghost cells to fill
} LevelPlan;

// The slices that a ring or a queue holds, counted from the march.
typedef struct {
    bool exists;
    int newest, oldest;
} Window;

typedef struct {
    Window ring, queue;
    Margins margins;    // of the ring
    int overshoot[2];   // the cells before and after a row of the ring that unused cells read
    int queue_level;    // whose threads fill the queue of an input
    int prefetch_level; // the first to read a slice from memory, or -1
    int front;          // that slice
    int direct_slices;  // how many the levels read from memory, each for itself
} SourcePlan;

typedef struct {
    const Levels *levels;
    RingStyle style;
    LevelPlan *level_plans;
    SourcePlan *source_plans;
    int warm_up; // the slices that the march starts before its first
    int barriers;
} RingSchedule;

RingSchedule schedule_new(const Levels *levels, const RingStyle *style);
void schedule_free(RingSchedule *schedule);

// The access that holds a read for one cell of the patch, and which of its cells that is.
int schedule_find_access(const RingSchedule *schedule, int level, const Read *read,
                         const int cell[2], int *place);

static inline int window_depth(const Window *window) {
    return window->exists ? window->newest - window->oldest + 1 : 0;
}

static inline int margins_extent(const Margins *margins, const int tile[2], int axis) {
    return tile[axis] + margins->high[axis] - margins->low[axis];
}

#endif
