// The shapes of a multigrid hierarchy's levels, and each rank's share of them. Ranks change no bit:
// the levels depend on the grid and the operator alone.
#ifndef CUSIM_KERNELS_MULTIGRID_HIERARCHY_H
#define CUSIM_KERNELS_MULTIGRID_HIERARCHY_H

#include "base/text.h"
#include "kernels/multigrid/templates/multigrid_calls.h"
#include "model/program.h"

// Halos this deep last for all the sweeps on the way down, or up, so a level takes two exchanges.
// A coarse cell collects residuals from up to COLLECTED_MARGIN cells past its rank's own.
enum { LEVEL_SWEEPS = 3, COLLECTED_MARGIN = 2, LEVEL_HALO = LEVEL_SWEEPS + COLLECTED_MARGIN };

typedef struct {
    Grid grid;
    GridLevel *levels; // from the grid itself down to one cell
    int count;
    int split_count; // the levels that are cut among ranks. Each rank holds the rest whole
    bool cut[AXES];
    Box block;      // this rank's cells of the grid; maybe none
    int64_t floats; // in its memory
} Hierarchy;

// `block` is this rank's, and `cut` has a bit for each axis along which other ranks hold the rest.
Hierarchy hierarchy_new(const Grid *grid, const Multigrid *multigrid, const Box *block,
                        unsigned cut, Arena *arena);

Box hierarchy_whole(const Hierarchy *hierarchy, int level);

// The cells of a level whose first child lies in a block of the grid. There may be none.
Box hierarchy_owned(const Hierarchy *hierarchy, int level, const Box *block);

// Those and a margin around them, or all cells of a level that is not cut.
Box hierarchy_held(const Hierarchy *hierarchy, int level, const Box *block, int margin);

// Where coefficients that are stored by class are worked out: a box of x, and classes of y and z.
Box hierarchy_classes(const Hierarchy *hierarchy, int level);

void hierarchy_describe(const Hierarchy *hierarchy, Text *text);

#endif
