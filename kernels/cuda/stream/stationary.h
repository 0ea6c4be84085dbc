// Finds the functions of position alone that are worth a register: a thread computes such a value
// once for all its levels and stages, as it loads a coefficient field once.
#ifndef CUSIM_KERNELS_CUDA_STREAM_STATIONARY_H
#define CUSIM_KERNELS_CUDA_STREAM_STATIONARY_H

#include "kernels/cuda/stream/shape.h"

typedef enum {
    STATIONARY_NOT,
    STATIONARY_PART, // of one that is kept; by itself it is cheaper to compute again
    STATIONARY_KEPT,
} Stationary;

// By node of the program, in a malloc'd array. `needed` lists a stage's nodes in ascending order.
Stationary *stationary_find(const StreamJob *job, const NodeId *needed, int count);

#endif
