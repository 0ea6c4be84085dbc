// Cuts a box into tiles for a pipeline, and lays out their scratch. Axes are those of a tile.
#ifndef CUSIM_KERNELS_CPU_TILING_H
#define CUSIM_KERNELS_CPU_TILING_H

#include "kernels/cpu/cores.h"
#include "kernels/cpu/pipeline.h"

// What all launches of a kernel have in common, whatever their depth and their box.
typedef struct {
    int64_t width, rows; // of a tile, at most
    int batch;           // slices that a stage makes in a round
    int64_t pad, pitch;  // the least Tiling.pad along x and Tiling.pitch, so that all have the same
} TileShape;

typedef struct {
    Box box;
    int64_t unit;        // tiles start at multiples of this along x
    int64_t count[AXES]; // of tiles
    int batch;
    bool threaded;
    bool prefetches;  // the buffers are too large for the cores' own caches
    bool from_memory; // and for the last one too
    double cycles;    // infinite if the pipeline cannot run so

    // On a closed axis, cells beyond the grid are ghost cells. On an open one, which is periodic
    // and longer than a tile, halos go on past the ends.
    bool closed[AXES];

    // A slice of scratch has `pad` cells and rows before the tile's own.
    int64_t pad[2], pitch;
    int64_t slice_bytes, slice_count;
} Tiling;

// `cells` is on the grid's axes. Along x it starts at a whole line, or for a reduction a whole run.
// The result has one tile, and no layout yet.
Tiling tiling_start(const Program *program, const Pipeline *pipeline, const Box *cells);

// Cuts the first two axes to a shape, and the slices into up to `slabs`.
void tiling_cut(Tiling *tiling, const Program *program, const Pipeline *pipeline, TileShape shape,
                int64_t slabs);

TileShape tiling_shape(const Tiling *tiling);

// Of the largest tile.
int64_t tiling_extent(const Tiling *tiling, int axis);

static inline int64_t tiling_count(const Tiling *tiling) {
    return tiling->count[0] * tiling->count[1] * tiling->count[2];
}

// Tiles are numbered in memory order.
Box tiling_tile(const Tiling *tiling, int64_t number);

#endif
