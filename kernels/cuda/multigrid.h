// Multigrid tasks on a GPU: a launch for each large one, and one for a run of small ones.
#ifndef CUSIM_KERNELS_CUDA_MULTIGRID_H
#define CUSIM_KERNELS_CUDA_MULTIGRID_H

#include "kernels/cuda/gpu.h"

enum { LEVEL_KERNELS = 2 * LEVEL_ACTIONS + 1 };

// A zeroed one has no module yet.
typedef struct {
    GpuModule module;
    GpuFunction functions[LEVEL_KERNELS];
    struct KnownTail *tails; // every cycle has the same few, so they stay on the device
    int tail_count;
} LevelKernels;

void level_kernels_emit(const Gpu *gpu, Text *source); // after the prelude

GpuModule *level_kernels_module(const Gpu *gpu, LevelKernels *kernels); // for gpu_build
void level_kernels_free(LevelKernels *kernels);

// As Backend.run_levels.
MUST_CHECK Status level_kernels_run(Gpu *gpu, LevelKernels *kernels, const LevelScene *scene,
                                    const LevelTask *tasks, int count, Error *error);

#endif
