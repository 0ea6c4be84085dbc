// A dataset of an HDF5 file, or one frame of it.
#ifndef CUSIM_IO_INPUT_DATASET_H
#define CUSIM_IO_INPUT_DATASET_H

#include "io/hdf5.h"
#include "model/data.h"

typedef struct {
    const DataFile *file;
    Hdf5Scope scope;
    hid_t id;
    int rank;
    bool has_time, is_packed;
    hsize_t frame;
    double scale, offset, missing;
} Dataset;

// The caller closes the dataset, also after a failure.
MUST_CHECK Status dataset_open(const DataFile *file, Dataset *dataset, Shape *shape, Error *error);
MUST_CHECK Status dataset_read(Dataset *dataset, const Box *box, double *values, Error *error);
void dataset_close(Dataset *dataset);

#endif
