// Takes a model's numbers out of generated source, so that other values need no other kernel.
//
// kernels/emit.h writes each number inside a mark. Marked source compiles as it is, but for the
// contents of lookups. Here the marks give way to arrays, which the back end declares ahead of the
// source, and fills once the code is loaded.
#ifndef CUSIM_KERNELS_NUMBERS_H
#define CUSIM_KERNELS_NUMBERS_H

#include "base/text.h"
#include "model/program.h"

typedef struct {
    const char *name, *type; // in C
    bool is_indexed;         // by values known only as a kernel runs; else by constants alone
    size_t count;            // maybe 0
    Text bytes;
} NumberArray;

// The last holds the addresses of the values of the user's arrays, which are not copied. A back end
// with a memory of its own puts other addresses there.
enum { NUMBER_ARRAYS = 8, NUMBER_ADDRESSES = NUMBER_ARRAYS - 1 };

typedef struct {
    Text source;
    NumberArray arrays[NUMBER_ARRAYS];
} Numbers;

// Marks with the same text share an element.
Numbers numbers_lift(const Program *program, const Text *source);
void numbers_free(Numbers *numbers);

#endif
