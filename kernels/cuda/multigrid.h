// Multigrid tasks on a GPU: a launch for each large one, and one for a run of small ones.
#ifndef CUSIM_KERNELS_CUDA_MULTIGRID_H
#define CUSIM_KERNELS_CUDA_MULTIGRID_H

#include "kernels/cuda/gpu.h"

enum { LEVEL_KERNELS = 15 };

// A zeroed one has no module yet.
typedef struct {
    GpuModule module;
    GpuFunction functions[LEVEL_KERNELS];
} LevelKernels;

void level_kernels_emit(const Gpu *gpu, Text *source); // after the prelude

// The module, for gpu_build. The caller frees its source.
GpuModule *level_kernels_module(const Gpu *gpu, LevelKernels *kernels);

// As Backend.run_levels.
MUST_CHECK Status level_kernels_run(Gpu *gpu, const LevelKernels *kernels, const LevelScene *scene,
                                    const LevelTask *tasks, int count, Error *error);

#endif
