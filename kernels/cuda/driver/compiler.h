// NVRTC behind the kernel cache. The library is large, so it is loaded only to compile.
#ifndef CUSIM_KERNELS_CUDA_DRIVER_COMPILER_H
#define CUSIM_KERNELS_CUDA_DRIVER_COMPILER_H

#include "base/text.h"
#include "kernels/cuda/driver/library.h"

#include <nvrtc.h>
#include <stdbool.h>

// clang-format off
#define NVRTC_FUNCTIONS(each)                                                                      \
    each(nvrtcVersion) each(nvrtcGetErrorString) each(nvrtcCreateProgram)                          \
    each(nvrtcDestroyProgram) each(nvrtcCompileProgram) each(nvrtcGetProgramLogSize)               \
    each(nvrtcGetProgramLog) each(nvrtcGetCUBINSize) each(nvrtcGetCUBIN)                           \
    each(nvrtcGetPTXSize) each(nvrtcGetPTX) each(nvrtcGetNumSupportedArchs)                        \
    each(nvrtcGetSupportedArchs)
// clang-format on

typedef struct {
    char path[4096];
    char identity[128]; // tells one build of NVRTC from another
    bool loaded;
    NVRTC_FUNCTIONS(LIBRARY_MEMBER)
} GpuCompiler;

// Finds the newest NVRTC whose output a driver of this version can run.
MUST_CHECK Status gpu_compiler_find(GpuCompiler *compiler, int driver_version, Error *error);

typedef struct {
    const Text *source;
    Text image; // starts empty, and is the caller's to free
} Compilation;

// Makes machine code for one architecture, such as 90, with a thread for each core. For one
// that is newer than NVRTC it makes PTX, which the driver compiles further.
MUST_CHECK Status gpu_compiler_run(GpuCompiler *compiler, int architecture, Compilation *wanted,
                                   int count, Error *error);

#endif
