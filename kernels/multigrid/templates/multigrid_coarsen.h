// Makes a level's operator from that of the level above, by treating links as conductances.
//
// The links across a coarse face lie side by side, so they add. They are in series with half of the
// link inside the coarse cell on either side. That gives the operator of the wider spacing where
// coefficients are constant, and stays right at walls, held cells, jumps and the odd last cell. A
// link that is stronger one way carries a flow, which no distance weakens.
#ifndef CUSIM_KERNELS_MULTIGRID_COARSEN_H
#define CUSIM_KERNELS_MULTIGRID_COARSEN_H

#ifndef CUSIM_KERNELS_MULTIGRID_TRANSFER_H
#include "kernels/multigrid/templates/multigrid_transfer.h"
#endif

// A correction is the same in all children, so it cannot bend at a weak link between them. A face
// that was weakened by more than this would make it overshoot.
#define MOST_WEAKENING 3.0F

// Diagonals below this count as 0, so that no inverse overflows. The largest is near 1.
#define LEAST_DIAGONAL 0x1p-80F

// The children of a coarse cell. They may lie in a halo, past the end of a periodic axis.
typedef struct {
    int first[3], count[3];
} Children;

PORTABLE void children_move(Children *children, const GridLevel *fine, int axis, int index) {
    const int inside = wrap_near(index, fine[1].size[axis]);
    const int laps = (index > inside) - (index < inside);
    children->first[axis] = (inside << fine->halves[axis]) + laps * fine->size[axis];
    children->count[axis] = child_count(fine, axis, inside);
}

PORTABLE float children_sum(const LevelScene *scene, const GridLevel *fine, int array,
                            Children children) {
    for (int axis = 0; axis < 3; axis++)
        if (fine->wraps[axis] || fine->is_uniform)
            children.first[axis] = wrap_near(children.first[axis], fine->size[axis]);
    float sum = 0;
    for (int z = 0; z < children.count[2]; z++)
        for (int y = 0; y < children.count[1]; y++) {
            const float *row =
                coefficient_row(scene, fine, array, children.first[1] + y, children.first[2] + z);
            for (int x = 0; x < children.count[0]; x++)
                sum += row[children.first[0] + x];
        }
    return sum;
}

// The links that point to `way` from the children at one side.
PORTABLE float layer_links(const LevelScene *scene, const GridLevel *fine, Children children,
                           int axis, int side, int way) {
    children.first[axis] += side * (children.count[axis] - 1);
    children.count[axis] = 1;
    return children_sum(scene, fine, ARRAY_LINK(axis, way), children);
}

PORTABLE float lesser(float a, float b) {
    return a < b ? a : b;
}

// From the middle of a coarse cell to its children.
PORTABLE float inner_resistance(const LevelScene *scene, const GridLevel *fine, Children children,
                                int axis) {
    if (children.count[axis] == 1)
        return 0;
    const float link = lesser(layer_links(scene, fine, children, axis, 0, 1),
                              layer_links(scene, fine, children, axis, 1, 0));
    return link > LEAST_DIAGONAL ? 0.5F / link : 0;
}

PORTABLE float in_series(float link, float resistance) {
    return link / lesser(1 + link * resistance, MOST_WEAKENING);
}

PORTABLE void coarsen_axis(const LevelScene *scene, const GridLevel *fine, Children own, int axis,
                           int index, float *cell) {
    const GridLevel *coarse = fine + 1;
    const int64_t step = coarse->coefficients.step;
    const float resistance = inner_resistance(scene, fine, own, axis);
    for (int side = 0; side < 2; side++) {
        float link = 0;
        if (coarse->periodic[axis] || index != (side ? coarse->size[axis] - 1 : 0)) {
            Children other = own;
            children_move(&other, fine, axis, index + 2 * side - 1);
            const float out = layer_links(scene, fine, own, axis, side, side);
            const float both =
                lesser(out, layer_links(scene, fine, other, axis, 1 - side, 1 - side));
            link = (out - both) +
                   in_series(both, resistance + inner_resistance(scene, fine, other, axis));
        }
        cell[(ARRAY_LINK(axis, side) - ARRAY_LINKS) * step] = link;
    }
    const int leak = ARRAY_LEAK(scene->dimensions, axis);
    cell[(leak - ARRAY_LINKS) * step] = in_series(children_sum(scene, fine, leak, own), resistance);
}

PORTABLE void level_coarsen(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *coarse = &scene->levels[task->level], *fine = coarse - 1;
    float *row = coefficient_row(scene, coarse, ARRAY_LINKS, cells.y, cells.z);
    const int mass = ARRAY_MASS(scene->dimensions);
    for (int x = cells.begin; x < cells.end; x += cells.step) {
        const int index[3] = {wrap_near(x, coarse->size[0]), cells.y, cells.z};
        Children own;
        for (int axis = 0; axis < 3; axis++)
            children_move(&own, fine, axis, index[axis]);
        for (int axis = 0; axis < scene->dimensions; axis++)
            coarsen_axis(scene, fine, own, axis, index[axis], row + x);
        row[x + (mass - ARRAY_LINKS) * coarse->coefficients.step] =
            children_sum(scene, fine, mass, own);
    }
}

// Along an axis of one cell, a periodic link joins a cell to itself, and counts for nothing.
PORTABLE void level_finish(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *level = &scene->levels[task->level];
    const int dimensions = scene->dimensions;
    const int64_t step = level->coefficients.step;
    float *row = coefficient_row(scene, level, ARRAY_LINKS, cells.y, cells.z);
    for (int x = cells.begin; x < cells.end; x += cells.step) {
        float *cell = row + x;
        float loss = cell[(ARRAY_MASS(dimensions) - ARRAY_LINKS) * step], links = 0;
        for (int axis = 0; axis < dimensions; axis++) {
            loss += cell[(ARRAY_LEAK(dimensions, axis) - ARRAY_LINKS) * step];
            if (level->size[axis] > 1)
                links += cell[step * 2 * axis] + cell[step * (2 * axis + 1)];
        }
        cell[(ARRAY_LOSS(dimensions) - ARRAY_LINKS) * step] = loss;
        cell[(ARRAY_INVERSE(dimensions) - ARRAY_LINKS) * step] =
            loss + links > LEAST_DIAGONAL ? 1 / (loss + links) : 0;
    }
}

#endif
