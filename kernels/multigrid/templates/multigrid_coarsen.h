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

// A face that was weakened by more than this would make corrections overshoot. Those that follow
// the operator allow more, but beyond this the chambers of a maze come apart on coarse levels.
#define MOST_WEAKENING(level) ((level)->is_uniform ? 3.0F : 30.0F)

// Diagonals below this count as 0, so that no inverse overflows. The largest is near 1.
#define LEAST_DIAGONAL 0x1p-80F

// The one or two children of a coarse cell along an axis, by their places in an array.
typedef struct {
    int64_t places[2]; // the same twice, if there is one
    bool is_pair;
} Children;

// The cell may lie one past the end of a periodic axis.
PORTABLE Children children_of(const GridLevel *fine, int axis, int index) {
    const int size = fine->size[axis], laps = (index >= fine[1].size[axis]) - (index < 0);
    const int inside = index - laps * fine[1].size[axis];
    const bool has_halo = !fine->wraps[axis] && !fine->is_uniform;
    const int first = (inside << fine->halves[axis]) + (has_halo ? laps * size : 0);
    const int64_t stride = axis_stride(&fine->coefficients, axis);
    Children children = {{0, 0}, child_count(fine, axis, inside) == 2};
    UNROLLED for (int k = 0; k < 2; k++) {
        const int child = first + (k && children.is_pair);
        children.places[k] = stride * (fine->is_uniform && axis ? class_of(child, size) : child);
    }
    return children;
}

// The children of a cell along every axis. No load depends on another, so a GPU waits only once.
typedef struct {
    const float *coefficients;
    int64_t step;
    int dimensions;
    Children along[3];
} Family;

// Over all children, or if `axis` is not -1, over those at one side.
PORTABLE float family_sum(const Family *family, int array, int axis, int side) {
    const float *cells = family->coefficients + (array - ARRAY_LINKS) * family->step;
    const Children *along = family->along;
    float sum = 0;
    UNROLLED for (int child = 0; child < 8; child++) {
        const int x = child & 1, y = child >> 1 & 1, z = child >> 2;
        if (child >> family->dimensions || (axis >= 0 && child >> axis & 1))
            continue;
        const bool exists =
            (!x | along[0].is_pair) & (!y | along[1].is_pair) & (!z | along[2].is_pair);
        sum += keep_if(
            exists,
            cells[along[0].places[axis == 0 ? side : x] + along[1].places[axis == 1 ? side : y] +
                  along[2].places[axis == 2 ? side : z]]);
    }
    return sum;
}

PORTABLE float lesser(float a, float b) {
    return a < b ? a : b;
}

// From the middle of a coarse cell to its two children, given their inverses and the link between
// them. If one is held or missing, the other is the middle.
PORTABLE float pair_resistance(bool is_pair, float first, float second, float link) {
    return keep_if(is_pair & (first > 0) & (second > 0),
                   0.5F / (link > LEAST_DIAGONAL ? link : LEAST_DIAGONAL));
}

PORTABLE float inner_resistance(const Family *family, int axis) {
    const int inverse = ARRAY_INVERSE(family->dimensions);
    return pair_resistance(family->along[axis].is_pair, family_sum(family, inverse, axis, 0),
                           family_sum(family, inverse, axis, 1),
                           lesser(family_sum(family, ARRAY_LINK(axis, 1), axis, 0),
                                  family_sum(family, ARRAY_LINK(axis, 0), axis, 1)));
}

PORTABLE float in_series(const GridLevel *fine, float link, float resistance) {
    return link / lesser(1 + link * resistance, MOST_WEAKENING(fine));
}

// Sets an axis's links and leak among `results`, which count from ARRAY_LINKS.
PORTABLE void coarsen_axis(const GridLevel *fine, const Family *own, int axis, int index,
                           float *results) {
    const float resistance = inner_resistance(own, axis);
    UNROLLED for (int side = 0; side < 2; side++) {
        const bool is_wall = !fine->periodic[axis] && index == (side ? fine[1].size[axis] - 1 : 0);
        Family other = *own;
        other.along[axis] = children_of(fine, axis, is_wall ? index : index + 2 * side - 1);
        const float out = family_sum(own, ARRAY_LINK(axis, side), axis, side);
        const float both =
            lesser(out, family_sum(&other, ARRAY_LINK(axis, 1 - side), axis, 1 - side));
        results[ARRAY_LINK(axis, side) - ARRAY_LINKS] = keep_if(
            !is_wall,
            (out - both) + in_series(fine, both, resistance + inner_resistance(&other, axis)));
    }
    const int leak = ARRAY_LEAK(own->dimensions, axis);
    results[leak - ARRAY_LINKS] = in_series(fine, family_sum(own, leak, -1, 0), resistance);
}

PORTABLE void level_coarsen(const LevelScene *scene, const LevelTask *task, Stretch cells) {
    const GridLevel *coarse = &scene->levels[task->level], *fine = coarse - 1;
    float *row = coefficient_row(scene, coarse, ARRAY_LINKS, cells.y, cells.z);
    const int dimensions = scene->dimensions, mass = ARRAY_MASS(dimensions);
    Family own = {scene->memory + fine->coefficients.origin,
                  fine->coefficients.step,
                  dimensions,
                  {{{0, 0}, false}, children_of(fine, 1, cells.y), children_of(fine, 2, cells.z)}};
    for (int x = cells.begin; x < cells.end; x += cells.step) {
        const int index[3] = {wrap_near(x, coarse->size[0]), cells.y, cells.z};
        float results[ARRAY_COUNT(3)];
        own.along[0] = children_of(fine, 0, index[0]);
        UNROLLED for (int axis = 0; axis < dimensions; axis++) {
            coarsen_axis(fine, &own, axis, index[axis], results);
        }
        results[mass - ARRAY_LINKS] = family_sum(&own, mass, -1, 0);
        UNROLLED for (int i = 0; i <= mass - ARRAY_LINKS; i++) {
            row[x + i * coarse->coefficients.step] = results[i];
        }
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
