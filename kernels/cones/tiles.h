// Cuts cones into tiles, and lists the points and the sources of each.
#ifndef CUSIM_KERNELS_CONES_TILES_H
#define CUSIM_KERNELS_CONES_TILES_H

#include "kernels/cones/cones.h"

// The contents of a ConeList, in malloc'd arrays.
typedef struct {
    ConeTile *tiles;
    ConePoint *points;
    ConeSource *sources;
    int count;
    int64_t point_count, source_count;
    int64_t cells;    // that the tiles store
    bool reads_halos; // some window passes an end of the owned cells that is no wall
} Tiles;

// The tiles that give the owned cells which the sources reach, or for a sampling other than
// NO_SAMPLING, those of the points whose homes are owned. `spreads` are by set. Terms are numbered
// through all of them in turn.
Tiles tiles_new(const Cones *cones, int sampling, const Box *owned, const PointSpread *spreads);
void tiles_free(Tiles *tiles);

// About how many cells all tiles of the whole grid compute, over the iterations of a pass. For a
// few points it does not depend on where they lie.
double tiles_work(const Cones *cones);

#endif
