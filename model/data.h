// Arrays of numbers that come from files. The model does no I/O, so it is handed a reader.
#ifndef CUSIM_MODEL_DATA_H
#define CUSIM_MODEL_DATA_H

#include "base/error.h"
#include "model/grid.h"

// x first, unlike NumPy. Missing axes have size 1.
typedef struct {
    int dimensions;
    int64_t size[AXES];
} Shape;

typedef struct {
    const char *path;    // as it can be opened
    const char *dataset; // or NULL
    bool has_frame;
    int64_t frame;  // negative counts from the end
    int dimensions; // of the grid: tells a time axis from z, and a column from a 1-wide table
    Place place;
} DataFile;

typedef struct {
    Status (*shape)(const DataFile *file, Shape *shape, Error *error);
    // Fills `values` with the box, x fastest, holding little more than the box in memory.
    Status (*read)(const DataFile *file, const Box *box, double *values, Error *error);
} DataReader;

#endif
