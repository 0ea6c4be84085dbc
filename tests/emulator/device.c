// The emulated devices and their one context.
#include "tests/emulator/emulator.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local CUcontext current;

void emulator_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("emulator: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputs("\n", stderr);
    va_end(arguments);
    abort();
}

long emulator_setting(const char *name, long otherwise) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

int emulator_enter(void) {
    if (pthread_mutex_lock(&lock) || !current)
        emulator_fail("this thread has no context");
    return 0;
}

void emulator_leave(const int *call) {
    (void)call;
    if (pthread_mutex_unlock(&lock))
        emulator_fail("cannot unlock");
}

// An H100, or below sm_80 a T4.
int emulator_attribute(CUdevice_attribute attribute) {
    int architecture = (int)emulator_setting("EMULATOR_ARCHITECTURE", 90);
    bool old = architecture < 80;
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return architecture % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return (int)emulator_setting("EMULATOR_MULTIPROCESSORS", 2);
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return old ? 1024 : 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return old ? 16 : 32;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return (old ? 64 : 228) << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return old ? 64 << 10 : MOST_SHARED_BYTES;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return old ? 1590000 : 1980000;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return old ? 5001000 : 2619000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return old ? 256 : 5120;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return (old ? 4 : 50) << 20;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return (int)emulator_setting("EMULATOR_PITCH", INT32_MAX);
    default: emulator_fail("attribute %d is not emulated", (int)attribute);
    }
}

size_t emulator_total_bytes(void) {
    return (size_t)emulator_setting("EMULATOR_MEBIBYTES", 80 << 10) << 20;
}

CUresult cuDeviceGetCount(int *count) {
    *count = (int)emulator_setting("EMULATOR_DEVICES", 1);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned Flags) {
    int count;
    (void)cuDeviceGetCount(&count);
    return Flags ? CUDA_ERROR_INVALID_VALUE : count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = (int)emulator_setting("EMULATOR_DRIVER", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_NOT_SUPPORTED ? "CUDA_ERROR_NOT_SUPPORTED" : "CUDA_ERROR";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_NOT_SUPPORTED ? "the emulator runs no machine code of a GPU"
                                              : "the emulator refuses this call";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    int count;
    (void)cuDeviceGetCount(&count);
    *device = ordinal;
    return ordinal >= 0 && ordinal < count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    (void)snprintf(name, (size_t)len, "Emulated GPU %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    *pi = emulator_attribute(attrib);
    return cuDeviceGet(&dev, dev);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    *bytes = emulator_total_bytes();
    return cuDeviceGet(&dev, dev);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    static char context;
    *pctx = (CUcontext)&context;
    return cuDeviceGet(&dev, dev);
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    current = ctx;
    return CUDA_SUCCESS;
}

// The real NVRTC asks for the driver's own cache with this, and crashes if it is missing.
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId) {
    (void)ppExportTable, (void)pExportTableId;
    return CUDA_ERROR_NOT_SUPPORTED;
}
