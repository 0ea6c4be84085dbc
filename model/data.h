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

// Adds a fastest axis, so that extents can be given in NumPy's order. `dimensions` is not changed.
static inline void shape_prepend(Shape *shape, int64_t extent) {
    for (int axis = AXES - 1; axis > 0; axis--)
        shape->size[axis] = shape->size[axis - 1];
    shape->size[0] = extent;
}

typedef struct {
    const char *path;    // as it can be opened
    const char *dataset; // or NULL
    bool has_frame;
    int64_t frame;  // negative counts from the end
    int dimensions; // of the grid: tells a time axis from z, and a column from a 1-wide table
    Place place;
} DataFile;

typedef struct DataStream DataStream;

typedef struct {
    // Checks the file and finds its shape. `file` must outlive the stream, which is NULL on
    // failure.
    Status (*open)(const DataFile *file, DataStream **stream, Shape *shape, Error *error);
    // Fills `values` with a box inside the shape, x fastest, holding little more than the box in
    // memory. Boxes that follow one another cost no more than one large box.
    Status (*read)(DataStream *stream, const Box *box, double *values, Error *error);
    void (*close)(DataStream *stream); // accepts NULL
} DataReader;

#endif
