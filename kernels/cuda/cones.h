// Runs kernels/cones/ on a GPU, a block for each tile.
#ifndef CUSIM_KERNELS_CUDA_CONES_H
#define CUSIM_KERNELS_CUDA_CONES_H

#include "kernels/cuda/gpu.h"

typedef struct {
    const Cones *cones;
    GpuModule module;
    GpuFunction function;
    void *scratch; // the windows of `blocks` blocks, unless they lie in shared memory
    int64_t blocks;
} GpuCones;

extern const ConeTraits gpu_cone_traits;

// What follows the prelude. Its kernel is CONES_KERNEL_NAME.
#define CONES_KERNEL_NAME "cones"
void gpu_cones_emit(const Gpu *gpu, const Cones *cones, Text *source);

// The module, for gpu_build. The caller frees its source.
GpuModule *gpu_cones_module(const Gpu *gpu, GpuCones *own);

MUST_CHECK Status gpu_cones_launch(Gpu *gpu, GpuCones *own, const Launch *launch, Error *error);

#endif
