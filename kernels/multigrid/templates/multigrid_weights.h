// Transfers that follow the operator, for levels with stored coefficients. A correction that is the
// same in all children cannot bend at a jump or a thin wall between them.
//
// So along each halved axis, a child takes a share of its correction from the coarse cell next to
// its parent: that of the resistance between the two which lies on the parent's side. It is a
// quarter where coefficients are constant, and nears 1 for a child that is cut off from its
// sibling. The residuals go the other way with the same weights, which keeps the cycle symmetric.
#ifndef CUSIM_KERNELS_MULTIGRID_WEIGHTS_H
#define CUSIM_KERNELS_MULTIGRID_WEIGHTS_H

#ifndef CUSIM_KERNELS_MULTIGRID_COARSEN_H
#include "kernels/multigrid/templates/multigrid_coarsen.h"
#endif

// Away from a child's sibling.
PORTABLE int outward(int index) {
    return index & 1 ? 1 : -1;
}

// From a cell to one that is `distance` further along an axis. A wall stops it.
PORTABLE int64_t places_apart(const GridLevel *level, int axis, int index, int distance) {
    const int size = level->size[axis];
    int other = index + distance;
    if (level->wraps[axis])
        other = wrap_near(other, size);
    else if (!level->periodic[axis])
        other = (int)cusim_nearest(other, size);
    return (other - index) * axis_stride(&level->coefficients, axis);
}

// Sets the shares that a cell takes from the next coarse cell, and loses to its leak. `cell` points
// at its first link, and may lie in a halo.
PORTABLE void weigh_axis(const GridLevel *level, int dimensions, const float *cell, int axis,
                         int index, float *share, float *lost) {
    const int size = level->size[axis], own = wrap_near(index, size), way = outward(own);
    const int outer = wrap_near(own + way, size);
    const int64_t step = level->coefficients.step;
    const float *onward = cell + (ARRAY_LINK(axis, way > 0) - ARRAY_LINKS) * step;
    const float *back = cell + (ARRAY_LINK(axis, way < 0) - ARRAY_LINKS) * step;
    const float *inverse = cell + (ARRAY_INVERSE(dimensions) - ARRAY_LINKS) * step;
    const int64_t sibling = places_apart(level, axis, index, -way);
    const int64_t next = places_apart(level, axis, index, way);
    const int64_t last = places_apart(level, axis, index, 2 * way);
    const float resistance = pair_resistance((own | 1) < size, inverse[0], inverse[sibling],
                                             lesser(onward[sibling], back[0]));
    const float beyond = pair_resistance((outer | 1) < size, inverse[next], inverse[last],
                                         lesser(onward[next], back[last]));
    const float link = lesser(onward[0], back[next]);
    const float leak = resistance * cell[(ARRAY_LEAK(dimensions, axis) - ARRAY_LINKS) * step];
    *share = keep_if(level->halves[axis], resistance * link / (1 + link * (resistance + beyond)));
    *lost = keep_if(level->halves[axis], leak / (1 + leak));
}

PORTABLE void level_weigh(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *level = &scene->levels[task->level];
    const int dimensions = scene->dimensions;
    const int64_t step = level->coefficients.step;
    float *row = coefficient_row(scene, level, ARRAY_LINKS, cells.y, cells.z);
    for (int x = cells.begin; x < cells.end; x += cells.step) {
        const int index[3] = {x, cells.y, cells.z};
        float shares[3], total = 0;
        UNROLLED for (int axis = 0; axis < dimensions; axis++) {
            float lost;
            weigh_axis(level, dimensions, row + x, axis, index[axis], &shares[axis], &lost);
            total += shares[axis] + lost;
        }
        const float scale = total > 1 ? 1 / total : 1;
        UNROLLED for (int axis = 0; axis < dimensions; axis++) {
            row[x + (ARRAY_SHARE(dimensions, axis) - ARRAY_LINKS) * step] = shares[axis] * scale;
        }
        row[x + (ARRAY_OWN_SHARE(dimensions) - ARRAY_LINKS) * step] = 1 - lesser(total, 1);
    }
    wrap_row(level, row + (ARRAY_SHARE(dimensions, 0) - ARRAY_LINKS) * step, cells);
}

// The rows that a coarse row collects from: its children's, and then in pairs those beside them.
enum { MOST_COLLECTED_ROWS = 12 };

typedef struct {
    const float *residuals, *shares; // at the level's origin; `shares` is that of x
    int64_t step;
    int64_t places[MOST_COLLECTED_ROWS];
    bool exists[MOST_COLLECTED_ROWS];
    int dimensions, pairs;
} Collection;

PORTABLE int child_rows(int dimensions) {
    return 1 << (dimensions - 1);
}

// Of a row in a Collection: the axis along which it lies beside a child's, or 0.
PORTABLE int row_axis(int dimensions, int row) {
    return row / child_rows(dimensions);
}

PORTABLE void find_row(const GridLevel *fine, const int index[3], int row, Collection *rows) {
    const int beside = row_axis(rows->dimensions, row);
    rows->places[row] = 0;
    rows->exists[row] = true;
    UNROLLED for (int axis = 1; axis < rows->dimensions; axis++) {
        const int second = row >> (axis - 1) & 1, count = child_count(fine, axis, index[axis]);
        const int first = index[axis] << fine->halves[axis];
        const int distance = axis != beside ? second && count == 2 : second ? count : -1;
        const bool is_inside = first + distance >= 0 && first + distance < fine->size[axis];
        rows->exists[row] &= axis != beside
                                 ? second < count
                                 : fine->halves[axis] && (is_inside || fine->periodic[axis]);
        rows->places[row] += first * axis_stride(&fine->coefficients, axis) +
                             places_apart(fine, axis, first, distance);
    }
}

// The cell after an odd last one is the first, which faces it.
PORTABLE float collected_at(const Collection *rows, bool halves, int64_t i) {
    const int dimensions = rows->dimensions;
    const bool is_pair = (int)i < rows->pairs;
    const int64_t x = halves ? 2 * i : i;
    float sum = 0;
    UNROLLED for (int row = 0; row < dimensions * child_rows(dimensions); row++) {
        const int axis = row_axis(dimensions, row);
        const float *r = rows->residuals + rows->places[row] + x;
        const float *across = rows->shares + rows->places[row] + x;
        const float *share = across + (axis ? axis : dimensions) * rows->step;
        float part = share[0] * r[0];
        if (halves)
            part += keep_if(is_pair, share[1] * r[1]);
        if (halves && axis == 0)
            part += across[-1] * r[-1] +
                    (keep_if(is_pair, across[2] * r[2]) + keep_if(!is_pair, across[1] * r[1]));
        sum += keep_if(rows->exists[row], part);
    }
    return sum;
}

// A level's vectors and stored coefficients have the same rows and planes.
PORTABLE void level_collect(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *coarse = &scene->levels[task->level], *fine = coarse - 1;
    const int dimensions = scene->dimensions, index[3] = {0, cells.y, cells.z};
    Collection rows = {vector_row(scene, fine, task->from, 0, 0),
                       coefficient_row(scene, fine, ARRAY_SHARE(dimensions, 0), 0, 0),
                       fine->coefficients.step,
                       {0},
                       {false},
                       dimensions,
                       fine->size[0] / 2};
    UNROLLED for (int row = 0; row < dimensions * child_rows(dimensions); row++) {
        find_row(fine, index, row, &rows);
    }
    float *to = vector_row(scene, coarse, ARRAY_RIGHT, cells.y, cells.z);
    if (!fine->halves[0]) {
        STORE_EACH(to, cells, collected_at(&rows, false, i))
        return;
    }
    STORE_EACH(to, cells, collected_at(&rows, true, i))
}

// The coarse rows that a fine one takes from.
typedef struct {
    const float *parents, *beside[2], *shares;
    int64_t step;
    int dimensions, shift;
} Parents;

PORTABLE float interpolated_at(const Parents *rows, int64_t i) {
    const int parent = (int)i >> rows->shift;
    const float *share = rows->shares + i;
    float sum = share[rows->dimensions * rows->step] * rows->parents[parent] +
                share[0] * rows->parents[parent + 2 * ((int)i & 1) - 1];
    UNROLLED for (int axis = 1; axis < rows->dimensions; axis++) {
        sum += share[axis * rows->step] * rows->beside[axis - 1][parent];
    }
    return sum;
}

PORTABLE void level_interpolate(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *fine = &scene->levels[task->level], *coarse = fine + 1;
    const int y = cells.y >> fine->halves[1], z = cells.z >> fine->halves[2];
    const float *parents = vector_row(scene, coarse, task->from, y, z);
    const Parents rows = {
        parents,
        {parents + rows_to_neighbour(coarse, 1, y, outward(cells.y)) * coarse->vectors.pitch,
         parents + rows_to_neighbour(coarse, 2, z, outward(cells.z)) * coarse->vectors.plane},
        coefficient_row(scene, fine, ARRAY_SHARE(scene->dimensions, 0), cells.y, cells.z),
        fine->coefficients.step,
        scene->dimensions,
        fine->halves[0]};
    float *to = vector_row(scene, fine, task->to, cells.y, cells.z);
    STORE_EACH(to, cells, to[i] + interpolated_at(&rows, i))
    wrap_row(fine, to, cells);
}

#endif
