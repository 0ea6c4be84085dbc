// Finds the functions of position alone that are worth a register: a thread computes such a value
// once for all its levels and stages, as it loads a coefficient field once.
#ifndef CUSIM_KERNELS_CUDA_STREAM_INVARIANT_H
#define CUSIM_KERNELS_CUDA_STREAM_INVARIANT_H

#include "kernels/cuda/stream/shape.h"

typedef enum {
    INVARIANT_NOT,
    INVARIANT_PART, // of one that is kept; by itself it is cheaper to compute again
    INVARIANT_KEPT,
} Invariant;

// By node of the program, in a malloc'd array. `needed` lists a stage's nodes in ascending order.
Invariant *invariant_find(const StreamJob *job, const NodeId *needed, int count);

#endif
