#include "kernels/cuda/driver/driver.h"

void driver_explain(const Driver *driver, CUresult result, const char *call, Error *error) {
    const char *name, *meaning;
    if (driver->cuGetErrorName(result, &name) != CUDA_SUCCESS ||
        driver->cuGetErrorString(result, &meaning) != CUDA_SUCCESS)
        error_fill(error, STATUS_MACHINE, (Place){0}, "the GPU failed in %s: error %d", call,
                   (int)result);
    else
        error_fill(error, STATUS_MACHINE, (Place){0}, "the GPU failed in %s: %s (%s)", call,
                   meaning, name);
}

static Status find_functions(void *library, Driver *driver, Error *error) {
    const char *title = "the NVIDIA driver";
#define FIND(name) TRY(library_find(library, title, LIBRARY_SYMBOL(name), &driver->name, error));
    DRIVER_FUNCTIONS(FIND)
    return library_find(library, title, "cuEventElapsedTime", &driver->elapsed_time, error);
}

Status driver_open(Driver *driver, Error *error) {
    *driver = (Driver){0};
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(error, STATUS_MACHINE, "no NVIDIA driver was found (%s)", dlerror());
    TRY(find_functions(library, driver, error));
    CUresult started = driver->cuInit(0);
    if (started == CUDA_ERROR_STUB_LIBRARY)
        return error_set(error, STATUS_MACHINE,
                         "no NVIDIA driver was found: libcuda.so.1 is the toolkit's stub");
    if (started != CUDA_ERROR_NO_DEVICE) {
        TRY(driver_check(driver, started, "cuInit", error));
        TRY(DRIVER_CALL(driver, cuDeviceGetCount, &driver->device_count));
    }
    if (driver->device_count == 0)
        return error_set(
            error, STATUS_MACHINE,
            "the NVIDIA driver finds no GPU (see nvidia-smi and CUDA_VISIBLE_DEVICES)");
    return DRIVER_CALL(driver, cuDriverGetVersion, &driver->version);
}
