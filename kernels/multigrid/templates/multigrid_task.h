// Runs a stretch of any task. Its `y` and `z` count as the task's box does.
#ifndef CUSIM_KERNELS_MULTIGRID_TASK_H
#define CUSIM_KERNELS_MULTIGRID_TASK_H

#ifndef CUSIM_KERNELS_MULTIGRID_WEIGHTS_H
#include "kernels/multigrid/templates/multigrid_weights.h"
#endif

PORTABLE void level_run(const LevelScene *scene, const LevelTask *task, LevelAction action,
                        Stretch cells) {
    const GridLevel *level = &scene->levels[task->level];
    const int y = cells.y, z = cells.z;
    if (task->by_class) {
        cells.y = class_member(y, level->size[1]);
        cells.z = class_member(z, level->size[2]);
    }
    switch (action) {
    case LEVEL_COPY_IN: level_copy_in(scene, task, cells, y, z); break;
    case LEVEL_COPY_OUT: level_copy_out(scene, task, cells); return;
    case LEVEL_DELIVER: level_deliver(scene, task, cells); return;
    case LEVEL_START: break;
    case LEVEL_RELAX: level_relax(scene, task, cells); return;
    case LEVEL_RESTRICT: level_restrict(scene, task, cells); break;
    case LEVEL_PROLONG: level_prolong(scene, task, cells); return;
    case LEVEL_COARSEN: level_coarsen(scene, task, cells); return;
    case LEVEL_FINISH: level_finish(scene, task, cells); return;
    case LEVEL_WEIGH: level_weigh(scene, task, cells); return;
    case LEVEL_RESIDUAL: level_residual(scene, task, cells); return;
    case LEVEL_COLLECT: level_collect(scene, task, cells); break;
    case LEVEL_INTERPOLATE: level_interpolate(scene, task, cells); return;
    }
    if (task->weight != 0)
        level_start(scene, level, ARRAY_GUESS, task->weight, cells);
}

#endif
