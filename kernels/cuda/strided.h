// Backend.copy_strided.
#ifndef CUSIM_KERNELS_CUDA_STRIDED_H
#define CUSIM_KERNELS_CUDA_STRIDED_H

#include "kernels/cuda/gpu.h"

// `kernel` starts zeroed, and is built at the first copy.
MUST_CHECK Status strided_submit(Gpu *gpu, GpuFunction *kernel, const StridedCopy *copy,
                                 Error *error);

#endif
