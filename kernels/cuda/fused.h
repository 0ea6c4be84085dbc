// The temporally blocked kernel family. The contracts are those of Backend.
#ifndef CUSIM_KERNELS_CUDA_FUSED_H
#define CUSIM_KERNELS_CUDA_FUSED_H

#include "kernels/cuda/gpu.h"

typedef struct Fused Fused;

Fused *fused_plan(Gpu *gpu, const Sweep *sweep, int limit, int *depth, Text *why_not);
void fused_describe(const Fused *fused, Text *line);
void fused_emit(const Fused *fused, Text *source);
MUST_CHECK Status fused_compile(Fused *fused, Error *error);
MUST_CHECK Status fused_fit(Fused *fused, int64_t remaining, int *depth, Error *error);
MUST_CHECK Status fused_launch(Fused *fused, const Launch *launch, Error *error);
void fused_free(Fused *fused);

#endif
