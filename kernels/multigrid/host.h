// Runs multigrid tasks in host memory. Their code is built into the program, so none is compiled.
#ifndef CUSIM_KERNELS_MULTIGRID_HOST_H
#define CUSIM_KERNELS_MULTIGRID_HOST_H

#include "kernels/multigrid/templates/multigrid_calls.h"

// Roughly what a task takes one core.
double level_task_cycles(const LevelTask *task);

// A task is cut into parts, which threads may run in any order.
int64_t level_task_parts(const LevelTask *task);
void level_task_run(const LevelScene *scene, const LevelTask *task, int64_t part);

#endif
