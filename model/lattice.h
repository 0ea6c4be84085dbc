// The evenly spaced cells that a record takes from the grid. They have indices of their own, from 0
// on each axis.
#ifndef CUSIM_MODEL_LATTICE_H
#define CUSIM_MODEL_LATTICE_H

#include "model/grid.h"

// The most cells in one mean: the limbs of kernels/mean.h take no more.
#define MOST_MEAN_CELLS (INT64_C(1) << 36)

typedef struct {
    int64_t first[AXES], stride[AXES], count[AXES];
    bool averaged[AXES];
} Lattice;

static inline Box lattice_box(const Lattice *lattice) {
    return (Box){.end = {lattice->count[0], lattice->count[1], lattice->count[2]}};
}

// The grid's index for one of the lattice's.
static inline int64_t lattice_cell(const Lattice *lattice, int axis, int64_t index) {
    return lattice->first[axis] + index * lattice->stride[axis];
}

static inline bool lattice_averages(const Lattice *lattice) {
    return lattice->averaged[0] || lattice->averaged[1] || lattice->averaged[2];
}

// How many cells each mean is over.
int64_t lattice_terms(const Lattice *lattice);

// The part that lies within a box of the grid. All zero if there is none.
Box lattice_within(const Lattice *lattice, const Box *cells);

// What is left of a part once it is averaged: index 0 alone on those axes.
Box lattice_collapse(const Lattice *lattice, Box part);

#endif
