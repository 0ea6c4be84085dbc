// Cells at any strides and of any real type, as other libraries hold them. CUDA includes this text.
#ifndef CUSIM_KERNELS_STRIDED_H
#define CUSIM_KERNELS_STRIDED_H

#ifndef CUSIM_MODEL_ARITHMETIC_H
#include <stdint.h>
#endif

typedef enum { NUMBER_FLOAT, NUMBER_SIGNED, NUMBER_UNSIGNED } NumberKind;

typedef struct {
    void *first;
    int64_t stride[3]; // in cells, x first
    NumberKind kind;
    int bytes; // of a cell: 4 or 8, or for an integer also 1 or 2
} Strided;

// A copy into floating-point cells, which rounds each number once.
typedef struct {
    Strided from, to;
    int64_t size[3];
} StridedCopy;

#endif
