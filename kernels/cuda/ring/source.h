// The whole source of a ring kernel: constants, templates/ring.cuh, types for its walls and rings,
// and the march.
#ifndef CUSIM_KERNELS_CUDA_RING_SOURCE_H
#define CUSIM_KERNELS_CUDA_RING_SOURCE_H

#include "kernels/cuda/ring/shape.h"

void ring_emit(const Gpu *gpu, const RingShape *shape, const RingSchedule *schedule, Text *out);

#endif
