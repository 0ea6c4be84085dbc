// The CUDA driver, opened at run time.
#ifndef CUSIM_KERNELS_CUDA_DRIVER_DRIVER_H
#define CUSIM_KERNELS_CUDA_DRIVER_DRIVER_H

#include "kernels/cuda/driver/library.h"

#include <cuda.h>

// clang-format off
#define DRIVER_FUNCTIONS(each)                                                                     \
    each(cuInit) each(cuDriverGetVersion) each(cuGetErrorName) each(cuGetErrorString)              \
    each(cuDeviceGetCount) each(cuDeviceGet) each(cuDeviceGetName) each(cuDeviceGetAttribute)      \
    each(cuDeviceTotalMem) each(cuDevicePrimaryCtxRetain)                                          \
    each(cuCtxGetCurrent) each(cuCtxSynchronize)                                                   \
    each(cuCtxSetCurrent) each(cuMemGetInfo) each(cuMemAlloc) each(cuMemAllocPitch)                \
    each(cuMemFree) each(cuMemHostAlloc) each(cuMemFreeHost) each(cuMemsetD8Async)                 \
    each(cuMemcpyHtoDAsync) each(cuMemcpyDtoHAsync) each(cuMemcpy2DAsync) each(cuStreamCreate)     \
    each(cuStreamDestroy) each(cuStreamSynchronize) each(cuStreamWaitEvent) each(cuEventCreate)    \
    each(cuEventDestroy) each(cuEventRecord) each(cuEventQuery) each(cuEventSynchronize)           \
    each(cuModuleLoadData) each(cuModuleUnload) each(cuModuleGetFunction) each(cuModuleGetGlobal)  \
    each(cuFuncGetAttribute) each(cuFuncSetAttribute) each(cuLaunchKernelEx)                       \
    each(cuIpcGetMemHandle) each(cuIpcOpenMemHandle) each(cuIpcCloseMemHandle)
// clang-format on

typedef struct {
    DRIVER_FUNCTIONS(LIBRARY_MEMBER)
    // The first version of cuEventElapsedTime, which drivers before 12.8 have too.
    CUresult (*elapsed_time)(float *milliseconds, CUevent start, CUevent end);
    int version; // 13000 for CUDA 13.0
    int device_count;
} Driver;

// Opens and starts the driver, which then stays loaded. Fails if it has no GPU.
MUST_CHECK Status driver_open(Driver *driver, Error *error);

// Describes a result other than success.
void driver_explain(const Driver *driver, CUresult result, const char *call, Error *error);

MUST_CHECK static inline Status driver_check(const Driver *driver, CUresult result,
                                             const char *call, Error *error) {
    if (result == CUDA_SUCCESS)
        return STATUS_OK;
    driver_explain(driver, result, call, error);
    return STATUS_MACHINE;
}

// Calls the driver and evaluates to a Status, filling the `error` in scope.
#define DRIVER_CALL(driver, name, ...)                                                             \
    driver_check(driver, (driver)->name(__VA_ARGS__), #name, error)

#endif
