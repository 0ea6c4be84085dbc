// Attaches dimension scales, with the attributes that H5DSattach_scale would write. That function
// rewrites a scale's whole list for every dataset, at a quadratic cost in time and file space.
#ifndef CUSIM_IO_RESULT_SCALES_H
#define CUSIM_IO_RESULT_SCALES_H

#include "io/hdf5.h"

typedef struct {
    hobj_ref_t dataset;
    int dimension;
} ScaleUse;

// Holds no identifier, so it outlasts closing the file.
typedef struct {
    hobj_ref_t dataset;
    ScaleUse *uses;
    int use_count;
} Scale;

MUST_CHECK Status scale_make(Hdf5Scope *scope, hid_t dataset, const char *name, Scale *scale);

// Takes one scale for each axis of the dataset, slowest first.
MUST_CHECK Status scales_attach(Hdf5Scope *scope, hid_t dataset, Scale *const *scales, int rank);

// After the last dataset: tells the scale which ones use it.
MUST_CHECK Status scale_finish(Hdf5Scope *scope, hid_t file, const Scale *scale);
void scale_free(Scale *scale);

#endif
