// Writes what a thread computes for one patch of a level: its loads and its arithmetic.
//
// The text has the patch's first cell at (x, r) of the tile and (grid_x, grid_r, grid_s) of the
// grid. It leaves output N in the patches `outN`.
#ifndef CUSIM_KERNELS_CUDA_RING_PATCH_H
#define CUSIM_KERNELS_CUDA_RING_PATCH_H

#include "kernels/cuda/ring/types.h"

// What is the same in every cell goes into `prologue`, ahead of the march.
void patch_emit(const RingWriter *writer, int level, Text *prologue, Text *out);

#endif
