// Moves vectors between levels, and in and out of the hierarchy. With constant coefficients, it is
// enough for a coarse cell to sum its children's residuals, and give them all one correction.
#ifndef CUSIM_KERNELS_MULTIGRID_TRANSFER_H
#define CUSIM_KERNELS_MULTIGRID_TRANSFER_H

#ifndef CUSIM_KERNELS_MULTIGRID_RELAX_H
#include "kernels/multigrid/templates/multigrid_relax.h"
#endif

PORTABLE int child_count(const GridLevel *fine, int axis, int index) {
    return fine->halves[axis] && 2 * index + 1 < fine->size[axis] ? 2 : 1;
}

// Of the cells 2 i and 2 i + 1, of which the second may not exist.
PORTABLE float pair_residual(const EquationRow *row, int dimensions, int64_t i, bool has_second) {
    return residual_at(row, dimensions, 2 * i) +
           keep_if(has_second, residual_at(row, dimensions, 2 * i + 1));
}

// Adds the residuals of one fine row to `to`, or sets it to them.
PORTABLE void restrict_row(const EquationRow *row, const GridLevel *fine, int dimensions, bool adds,
                           float *to, Stretch cells) {
    if (!fine->halves[0]) {
        STORE_EACH(to, cells, keep_if(adds, to[i]) + residual_at(row, dimensions, i))
        return;
    }
    const int pairs = fine->size[0] / 2;
    STORE_EACH(to, cells, keep_if(adds, to[i]) + pair_residual(row, dimensions, i, (int)i < pairs))
}

PORTABLE void level_restrict(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *coarse = &scene->levels[task->level], *fine = coarse - 1;
    float *to = vector_row(scene, coarse, ARRAY_RIGHT, cells.y, cells.z);
    const int rows = child_count(fine, 1, cells.y), planes = child_count(fine, 2, cells.z);
    for (int plane = 0; plane < planes; plane++)
        for (int y = 0; y < rows; y++) {
            const EquationRow row =
                equation_row(scene, fine, task->from, (cells.y << fine->halves[1]) + y,
                             (cells.z << fine->halves[2]) + plane);
            restrict_row(&row, fine, scene->dimensions, plane + y > 0, to, cells);
        }
}

PORTABLE void level_prolong(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *fine = &scene->levels[task->level];
    const float *parents = vector_row(scene, fine + 1, task->from, cells.y >> fine->halves[1],
                                      cells.z >> fine->halves[2]);
    float *to = vector_row(scene, fine, task->to, cells.y, cells.z);
    const int shift = fine->halves[0];
    STORE_EACH(to, cells, to[i] + parents[(int)i >> shift])
    wrap_row(fine, to, cells);
}

// `y` and `z` are the row's in the source, which differ for a task by class.
PORTABLE void level_copy_in(const LevelScene *scene, const LevelTask *task, Stretch cells, int y,
                            int z) {
    const GridLevel *level = &scene->levels[task->level];
    for (int array = 0; array < task->from; array++) {
        float *to = array_row(scene, level, task->to + array, cells.y, cells.z);
        const int64_t place = strides_place(&scene->source.strides, array, y, z);
        if (scene->source.is_double) {
            const double *from = (const double *)scene->source.cells + place;
            STORE_EACH(to, cells, (float)from[i])
        } else {
            const float *from = (const float *)scene->source.cells + place;
            STORE_EACH(to, cells, from[i])
        }
        if (task->to == ARRAY_GUESS || task->to == ARRAY_OTHER_GUESS)
            wrap_row(level, to, cells);
    }
}

PORTABLE void level_copy_out(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    for (int array = 0; array < task->to; array++) {
        const float *from =
            array_row(scene, &scene->levels[task->level], task->from + array, cells.y, cells.z);
        float *to = (float *)scene->target.cells +
                    strides_place(&scene->target.strides, array, cells.y, cells.z);
        STORE_EACH(to, cells, from[i])
    }
}

#endif
