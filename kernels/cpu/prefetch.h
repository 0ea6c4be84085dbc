// Has a tile's loops prefetch the rows of buffers that the next round needs. The rows are dealt out
// over all loops by their cost, so that memory is busy all the while they compute.
#ifndef CUSIM_KERNELS_CPU_PREFETCH_H
#define CUSIM_KERNELS_CPU_PREFETCH_H

#include "kernels/cpu/job.h"

// An upper bound on the scratch that prefetch_open takes.
size_t prefetch_bytes(const Job *job);

// Gives each open stage its Context.streams, for the round at the tile's first slice.
void prefetch_open(Tile *tile);

// Moves a stage's streams to the round at `position`.
void prefetch_move(const Tile *tile, StageState *state, int64_t position);

#endif
