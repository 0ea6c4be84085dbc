// The whole source of a streaming kernel: constants, templates/stream.cuh, and its bodies.
#ifndef CUSIM_KERNELS_CUDA_STREAM_SOURCE_H
#define CUSIM_KERNELS_CUDA_STREAM_SOURCE_H

#include "kernels/cuda/stream/shape.h"

// Returns the bytes of shared memory that a block needs.
int stream_emit(Text *out, const StreamJob *job, const StreamShape *shape,
                const StreamResults *results);

#endif
