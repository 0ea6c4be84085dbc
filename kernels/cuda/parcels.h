// Packs halos into messages on the GPU, and unpacks them. See templates/parcels.cu.
#ifndef CUSIM_KERNELS_CUDA_PARCELS_H
#define CUSIM_KERNELS_CUDA_PARCELS_H

#include "kernels/cuda/gpu.h"

// Backend.move_parcels, given that kernel.
MUST_CHECK Status parcels_submit(Gpu *gpu, const GpuFunction *function, const Parcel *parcels,
                                 int count, bool packs, Error *error);

#endif
