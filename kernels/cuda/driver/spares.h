// A runtime that outlasts its engine keeps modules and small allocations, as spares for the next.
#ifndef CUSIM_KERNELS_CUDA_DRIVER_SPARES_H
#define CUSIM_KERNELS_CUDA_DRIVER_SPARES_H

#include "kernels/cuda/driver/state.h"

// Each takes a spare that matches, or gives NULL.
void *spares_take_memory(GpuRuntime *runtime, size_t bytes, bool is_pitched);
void *spares_take_pinned(GpuRuntime *runtime, size_t bytes);
CUmodule spares_take_module(GpuRuntime *runtime, const Text *source);

// Once all work has ended: frees all modules and memory but the staging slots. With `keeps`, those
// that were in use become spares instead, unless they are large.
void spares_sweep(GpuRuntime *runtime, bool keeps);

#endif
