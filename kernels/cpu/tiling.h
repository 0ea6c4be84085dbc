// Cuts a box into tiles for a pipeline, by a rough model of the time that each way would take.
#ifndef CUSIM_KERNELS_CPU_TILING_H
#define CUSIM_KERNELS_CPU_TILING_H

#include "kernels/cpu/pipeline.h"

typedef struct {
    int threads;
    double cache_bytes; // of one core
} Machine;

// Axes are those of a tile.
typedef struct {
    Box box;
    int64_t unit;        // tiles start at multiples of this along x
    int64_t count[AXES]; // of tiles
    int tick;            // slices that a step makes at a time
    bool threaded;
    double cycles; // infinite if the pipeline cannot run so

    // On a closed axis, cells beyond the grid come from walls. On an open one, which is periodic
    // and longer than a tile, margins go on past the ends.
    bool closed[AXES];

    // A slice of scratch has `pad` cells and rows before the tile's own.
    int64_t pad[2], pitch;
    int64_t slice_bytes, slice_count;
} Tiling;

// `cells` is on the grid's axes. Along x it starts at a whole line, or for a reduction a whole run.
Tiling tiling_choose(const Program *program, const Pipeline *pipeline, const Machine *machine,
                     const Box *cells);

// The same, with up to `count` tiles on each axis, for all threads.
Tiling tiling_cut(const Program *program, const Pipeline *pipeline, const Machine *machine,
                  const Box *cells, const int64_t count[AXES], int tick);

static inline int64_t tiling_count(const Tiling *tiling) {
    return tiling->count[0] * tiling->count[1] * tiling->count[2];
}

// Tiles are numbered in memory order.
Box tiling_tile(const Tiling *tiling, int64_t number);

// Whether work of this many cycles is done sooner by all threads than by one.
bool tiling_pays_for_threads(const Machine *machine, double cycles);

#endif
