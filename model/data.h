// Arrays of numbers that come from files. The model does no I/O, so it is handed a reader.
#ifndef CUSIM_MODEL_DATA_H
#define CUSIM_MODEL_DATA_H

#include "base/error.h"
#include "model/grid.h"

#include <ctype.h>
#include <stddef.h>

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

// The same cells in the same order, without the axes of length 1.
static inline Shape shape_squeeze(const Shape *shape) {
    Shape squeezed = {0, {1, 1, 1}};
    for (int axis = 0; axis < AXES; axis++)
        if (shape->size[axis] > 1)
            squeezed.size[squeezed.dimensions++] = shape->size[axis];
    return squeezed;
}

// Whether two shapes differ only in axes of length 1.
static inline bool shape_fits(const Shape *shape, const Shape *wanted) {
    Shape a = shape_squeeze(shape), b = shape_squeeze(wanted);
    return a.size[0] == b.size[0] && a.size[1] == b.size[1] && a.size[2] == b.size[2];
}

// Whether a text table has a header.
typedef enum { HEADER_UNSTATED, HEADER_PRESENT, HEADER_ABSENT } Header;

// An array that a host program gives in memory. A config reads it as the file "<NAME>".
typedef struct {
    const char *name;
    Shape shape;
    const void *cells; // dense doubles or floats, which outlive the program
    bool is_float;
} GivenArray;

// The group of a result that keeps such arrays. No name of a model has a hyphen.
#define GIVEN_GROUP "config-arrays"

static inline double given_array_bytes(const GivenArray *array) {
    const int64_t *size = array->shape.size;
    return (double)(size[0] * size[1] * size[2]) * (array->is_float ? 4 : 8);
}

static inline bool given_is_name(const char *name, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)name[i]) && name[i] != '_')
            return false;
    return length > 0;
}

// A file, and how the config says to read it. Strings but the path may be NULL.
typedef struct {
    const char *path; // as it can be opened
    GivenArray given; // in place of the file, if it has cells
    const char *dataset;
    bool has_frame;
    int64_t frame;    // negative counts from the end
    const char *type; // of raw cells
    bool is_fortran;  // likewise: x varies slowest
    bool has_column;
    const char *column_name;
    int64_t column; // from 0, if it has no name
    Header header;
    int position_axes; // of the grid, if each row is a point, so that a header may name them; or 0
    bool allows_missing;
    double missing; // what a missing cell reads as; NaN unless the config gives a number
    int dimensions; // of `wanted`, or else of the grid: tells a time axis from z
    Shape wanted;   // the grid's or an array's `size`; of 0 dimensions if any will do
    Place place;
} DataFile;

// What a file gave for an array or for points.
typedef struct {
    const char *setting; // such as "arrays.w"
    const char *numbers; // those of its DataFile, which parameters may bear on
    Shape shape;
    const double *values;
} ReadArray;

typedef struct DataStream DataStream;

typedef struct {
    // Checks the file and finds its shape, which is the wanted one if it fits that. `file` must
    // outlive the stream, which is NULL on failure.
    Status (*open)(const DataFile *file, DataStream **stream, Shape *shape, Error *error);
    // Fills `values` with a box inside the shape, x fastest, holding little more than the box in
    // memory if the format allows. Boxes that follow one another cost no more than one large box.
    Status (*read)(DataStream *stream, const Box *box, double *values, Error *error);
    void (*close)(DataStream *stream); // accepts NULL
} DataReader;

#endif
