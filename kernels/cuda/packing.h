// Tells a kernel where the cells of its packed fields lie.
#ifndef CUSIM_KERNELS_CUDA_PACKING_H
#define CUSIM_KERNELS_CUDA_PACKING_H

#include "kernels/cuda/gpu.h"

// Writes `struct Packing` for a kernel whose buffers, or slots, hold these fields. Its functions
// fold away when the slot and the axis are constants:
//   is_packed(slot)
//   stores(slot, axis, index)   whether cells at that index are stored
//   offset(slot, axis, index)   what such an index adds to the place of a cell
// The last two are for packed slots alone.
void packing_emit(const Setup *setup, const int *fields, int count, Text *source);

// Where a field's stored cell (0, 0, 0) would be. That may be outside the buffer, so it is a
// number.
uint64_t packing_origin(const Gpu *gpu, int field, const void *buffer);

#endif
