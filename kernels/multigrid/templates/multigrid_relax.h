// Weighted Jacobi sweeps. They need no order among the cells, so odd periodic axes and the borders
// between ranks are no special case.
#ifndef CUSIM_KERNELS_MULTIGRID_RELAX_H
#define CUSIM_KERNELS_MULTIGRID_RELAX_H

#ifndef CUSIM_KERNELS_MULTIGRID_ROWS_H
#include "kernels/multigrid/templates/multigrid_rows.h"
#endif

// One row of the equation A x = right.
typedef struct {
    const float *right, *x, *links, *loss, *inverse;
    const float *south, *north, *below, *above; // rows of x
    int64_t step;                               // from one link to the next
} EquationRow;

// In rows, from `index` to its neighbour. A wall's link is 0, so any cell will do there.
PORTABLE int rows_to_neighbour(const GridLevel *level, int axis, int index, int way) {
    const int last = level->size[axis] - 1;
    if (index != (way < 0 ? 0 : last))
        return way;
    return level->wraps[axis] ? -way * last : level->periodic[axis] ? way : 0;
}

PORTABLE EquationRow equation_row(const LevelScene *scene, const GridLevel *level, int guess, int y,
                                  int z) {
    const float *x = vector_row(scene, level, guess, y, z);
    const float *links = coefficient_row(scene, level, ARRAY_LINKS, y, z);
    const int64_t step = level->coefficients.step;
    const EquationRow row = {vector_row(scene, level, ARRAY_RIGHT, y, z),
                             x,
                             links,
                             links + (ARRAY_LOSS(scene->dimensions) - ARRAY_LINKS) * step,
                             links + (ARRAY_INVERSE(scene->dimensions) - ARRAY_LINKS) * step,
                             x + rows_to_neighbour(level, 1, y, -1) * level->vectors.pitch,
                             x + rows_to_neighbour(level, 1, y, 1) * level->vectors.pitch,
                             x + rows_to_neighbour(level, 2, z, -1) * level->vectors.plane,
                             x + rows_to_neighbour(level, 2, z, 1) * level->vectors.plane,
                             step};
    return row;
}

// Differences come first, since a smooth x is far larger than its residual.
PORTABLE float residual_at(const EquationRow *row, int dimensions, int64_t i) {
    const float x = row->x[i], *link = row->links + i;
    float flow = link[0] * (row->x[i - 1] - x) + link[row->step] * (row->x[i + 1] - x);
    if (dimensions > 1)
        flow +=
            link[2 * row->step] * (row->south[i] - x) + link[3 * row->step] * (row->north[i] - x);
    if (dimensions > 2)
        flow +=
            link[4 * row->step] * (row->below[i] - x) + link[5 * row->step] * (row->above[i] - x);
    return (row->right[i] - row->loss[i] * x) + flow;
}

PORTABLE float relaxed_at(const EquationRow *row, int dimensions, float weight, int64_t i) {
    return row->x[i] + weight * row->inverse[i] * residual_at(row, dimensions, i);
}

PORTABLE float delivered_at(const EquationRow *row, int dimensions, float weight, int64_t i) {
    return keep_if(row->inverse[i] != 0, relaxed_at(row, dimensions, weight, i));
}

PORTABLE void level_start(const LevelScene *scene, const GridLevel *level, int guess, float weight,
                          Stretch cells) {
    const float *right = vector_row(scene, level, ARRAY_RIGHT, cells.y, cells.z);
    const float *inverse =
        coefficient_row(scene, level, ARRAY_INVERSE(scene->dimensions), cells.y, cells.z);
    float *to = vector_row(scene, level, guess, cells.y, cells.z);
    STORE_EACH(to, cells, weight * inverse[i] * right[i])
    wrap_row(level, to, cells);
}

PORTABLE void level_relax(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *level = &scene->levels[task->level];
    const EquationRow row = equation_row(scene, level, task->from, cells.y, cells.z);
    const float weight = task->weight;
    const int dimensions = scene->dimensions;
    float *to = vector_row(scene, level, task->to, cells.y, cells.z);
    STORE_EACH(to, cells, relaxed_at(&row, dimensions, weight, i))
    wrap_row(level, to, cells);
}

PORTABLE void level_residual(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *level = &scene->levels[task->level];
    const EquationRow row = equation_row(scene, level, task->from, cells.y, cells.z);
    const int dimensions = scene->dimensions;
    float *to = vector_row(scene, level, task->to, cells.y, cells.z);
    STORE_EACH(to, cells, residual_at(&row, dimensions, i))
    wrap_row(level, to, cells);
}

PORTABLE void level_deliver(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const EquationRow row =
        equation_row(scene, &scene->levels[task->level], task->from, cells.y, cells.z);
    const float weight = task->weight;
    const int dimensions = scene->dimensions;
    const int64_t place = strides_place(&scene->target.strides, 0, cells.y, cells.z);
    if (scene->target.is_double) {
        double *to = (double *)scene->target.cells + place;
        STORE_EACH(to, cells, (double)delivered_at(&row, dimensions, weight, i))
    } else {
        float *to = (float *)scene->target.cells + place;
        STORE_EACH(to, cells, delivered_at(&row, dimensions, weight, i))
    }
}

#endif
