// A rule is a scheduled flow, written as the CUDA struct that templates/stream.cuh walks with.
#ifndef CUSIM_KERNELS_CUDA_STREAM_RULE_H
#define CUSIM_KERNELS_CUDA_STREAM_RULE_H

#include "kernels/cuda/stream/flow.h"

// Writes the members of the struct.
void rule_emit(Text *out, const Flow *flow, const StreamJob *job, const StreamShape *shape);

#endif
