// The system's C compiler, and the libraries that it makes, through the kernel cache.
#ifndef CUSIM_KERNELS_CPU_COMPILER_H
#define CUSIM_KERNELS_CPU_COMPILER_H

#include "base/text.h"

#include <stdbool.h>

// A zeroed Compiler may be freed.
typedef struct {
    Text path;
    Text options;  // the other words of $CC
    Text identity; // changes with the compiler and with the processor
} Compiler;

// Finds $CC, or else cc, gcc or clang, without running it.
MUST_CHECK Status compiler_find(Compiler *compiler, Error *error);
void compiler_free(Compiler *compiler);

// A zeroed Library may be freed.
typedef struct {
    Text source;
    bool is_quick; // optimised only as far as is quick
    bool openmp;   // such a library stays loaded, since its threads outlive it

    bool is_tried;
    void *handle; // NULL if it could not be built or loaded
    Error error;  // why
} Library;

// Builds and loads the libraries not yet tried, on all cores. Each keeps its own failure: the only
// one returned is STATUS_STOPPED.
MUST_CHECK Status compiler_build(const Compiler *compiler, Library *libraries, int count,
                                 Error *error);

// `function` points to a pointer to a function.
MUST_CHECK Status library_find(const Library *library, const char *name, void *function,
                               Error *error);
void library_free(Library *library);

#endif
