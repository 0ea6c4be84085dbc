// Whether there is a GPU at all, which even a build without the toolkit's headers can ask.
#include "kernels/cuda/runtime.h"

#include <dlfcn.h>
#include <string.h>

enum { STUB_LIBRARY = 34, NO_DEVICE = 100 }; // values of CUresult

bool gpu_is_installed(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    void *address = driver ? dlsym(driver, "cuInit") : NULL;
    if (!address)
        return false;
    int (*start)(unsigned flags);
    memcpy(&start, &address, sizeof start);
    int result = start(0);
    return result != STUB_LIBRARY && result != NO_DEVICE;
}
