// A body is a scheduled flow, written as the CUDA struct that templates/stream.cuh marches with.
#ifndef CUSIM_KERNELS_CUDA_STREAM_BODY_H
#define CUSIM_KERNELS_CUDA_STREAM_BODY_H

#include "kernels/cuda/stream/flow.h"

// Writes the members of the struct.
void body_emit(Text *out, const Flow *flow, const StreamJob *job, const StreamShape *shape);

#endif
