// What the host passes to the kernels of multigrid.cu. Both include this text. A task's `level`
// counts from the first level that its launch holds.
#ifndef CUSIM_KERNELS_CUDA_TEMPLATES_MULTIGRID_LAUNCH_H
#define CUSIM_KERNELS_CUDA_TEMPLATES_MULTIGRID_LAUNCH_H

#ifndef CUSIM_KERNELS_MULTIGRID_CALLS_H
#include "kernels/multigrid/templates/multigrid_calls.h"
#endif

enum { LEVEL_THREADS = 256, WIDE_CELLS = 4 }; // of a block; of a thread in a wide kernel

typedef struct {
    float *memory;
    Outside source, target;
    GridLevel levels[2];
    LevelTask task;
} LevelLaunch;

enum { TAIL_THREADS = 512, TAIL_LEVELS = 16, TAIL_TASKS = 128 };

// Small tasks for one block. Each has 2^spare threads along a row.
typedef struct {
    GridLevel levels[TAIL_LEVELS];
    LevelTask tasks[TAIL_TASKS];
} Tail;

typedef struct {
    float *memory;
    Outside source, target;
    const Tail *tail; // on the device
    int count;
    int64_t begin, end; // of the memory that shared memory stands in for: all that it uses, or none
} TailLaunch;

#endif
