// NumPy's .npy format, versions 1 to 3.
#ifndef CUSIM_IO_INPUT_NUMPY_H
#define CUSIM_IO_INPUT_NUMPY_H

#include "io/input/mapping.h"

#define NUMPY_MAGIC "\x93NUMPY"

typedef struct {
    const Mapping *mapping;
    size_t start;         // of the data
    int64_t stride[AXES]; // in bytes
    char kind;            // 'b', 'i', 'u' or 'f'
    int item_size;
    bool big_endian;
} NumpyArray;

MUST_CHECK Status numpy_open(const DataFile *file, const Mapping *mapping, NumpyArray *array,
                             Shape *shape, Error *error);
void numpy_read(const NumpyArray *array, const Box *box, double *values);

#endif
