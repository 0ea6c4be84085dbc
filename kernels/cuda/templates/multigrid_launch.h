// What the host passes to the kernels of multigrid.cu. Both include this text. A task's `level`
// counts from the first level that its launch holds.
#ifndef CUSIM_KERNELS_CUDA_TEMPLATES_MULTIGRID_LAUNCH_H
#define CUSIM_KERNELS_CUDA_TEMPLATES_MULTIGRID_LAUNCH_H

#ifndef CUSIM_KERNELS_MULTIGRID_CALLS_H
#include "kernels/multigrid/templates/multigrid_calls.h"
#endif

typedef struct {
    float *memory;
    Outside source, target;
    GridLevel levels[2];
    LevelTask task;
} LevelLaunch;

// These keep the argument within 4 KiB.
enum { TAIL_THREADS = 512, TAIL_LEVELS = 13, TAIL_TASKS = 72 };

typedef struct {
    float *memory;
    Outside source, target;
    GridLevel levels[TAIL_LEVELS];
    LevelTask tasks[TAIL_TASKS];
    int count;
} TailLaunch;

#endif
