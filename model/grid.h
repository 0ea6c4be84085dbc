// The grid and boxes of its cells. Axis 0 is x, the fastest in memory; a missing axis has size 1.
#ifndef CUSIM_MODEL_GRID_H
#define CUSIM_MODEL_GRID_H

#include "base/numbers.h"

#include <stdbool.h>
#include <stdint.h>

enum { AXES = 3 };

typedef struct {
    int dimensions;
    int64_t size[AXES];
    double spacing[AXES], origin[AXES];
    bool periodic[AXES];
    bool node_centred;
} Grid;

// Cells with begin <= index < end on every axis.
typedef struct {
    int64_t begin[AXES], end[AXES];
} Box;

// Up to two stretches of an axis, such as the slabs at its walls. They rise, and do not touch.
typedef struct {
    int count;
    int64_t begin[2], end[2];
} Spans;

static inline Box grid_box(const Grid *grid) {
    return (Box){.end = {grid->size[0], grid->size[1], grid->size[2]}};
}

static inline int64_t box_extent(const Box *box, int axis) {
    return box->end[axis] - box->begin[axis];
}

static inline int64_t box_cells(const Box *box) {
    return box_extent(box, 0) * box_extent(box, 1) * box_extent(box, 2);
}

static inline bool box_holds(const Box *box, const int64_t cell[AXES]) {
    bool holds = true;
    for (int axis = 0; axis < AXES; axis++)
        holds &= cell[axis] >= box->begin[axis] && cell[axis] < box->end[axis];
    return holds;
}

// The cells that two boxes share. If there are none, its extent is 0 on some axis.
static inline Box box_overlap(Box box, const Box *other) {
    for (int axis = 0; axis < AXES; axis++) {
        box.begin[axis] = greatest(box.begin[axis], other->begin[axis]);
        box.end[axis] = greatest(box.begin[axis], least(box.end[axis], other->end[axis]));
    }
    return box;
}

// The indices of a cell from its place in storage order.
static inline void cell_locate(const int64_t size[AXES], int64_t number, int64_t cell[AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        cell[axis] = number % size[axis];
        number /= size[axis];
    }
}

// The slowest axis, along which fused kernels stream.
static inline int grid_slab_axis(const Grid *grid) {
    return grid->dimensions - 1;
}

// Whether the first and last cells of an axis lie at walls, with others between them or none.
static inline bool grid_has_rim(const Grid *grid, int axis) {
    return !grid->periodic[axis] && grid->size[axis] > 1;
}

static inline double grid_coordinate(const Grid *grid, int axis, int64_t index) {
    return grid->origin[axis] +
           ((double)index + (grid->node_centred ? 0 : 0.5)) * grid->spacing[axis];
}

#endif
