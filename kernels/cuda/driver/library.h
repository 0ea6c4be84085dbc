// Fills a table of function pointers from a library that was opened at run time.
#ifndef CUSIM_KERNELS_CUDA_DRIVER_LIBRARY_H
#define CUSIM_KERNELS_CUDA_DRIVER_LIBRARY_H

#include "base/error.h"

#include <dlfcn.h>
#include <string.h>

// The toolkit's headers turn a name such as cuMemAlloc into that of its current version, which is
// then both the member's name and the symbol's.
#define LIBRARY_MEMBER(name) __typeof__(name) *(name);
#define LIBRARY_SYMBOL(name) #name

static inline Status library_find(void *library, const char *title, const char *symbol,
                                  void *function, Error *error) {
    void *address = dlsym(library, symbol);
    if (!address)
        return error_set(error, STATUS_MACHINE,
                         "%s is too old: it lacks %s; install one for CUDA 11.8 or later", title,
                         symbol);
    memcpy(function, &address, sizeof address);
    return STATUS_OK;
}

#endif
