// A dataset of an HDF5 file, such as a field of a result or a matrix of MATLAB 7.3.
#ifndef CUSIM_IO_INPUT_DATASET_H
#define CUSIM_IO_INPUT_DATASET_H

#include "io/input/format.h"

extern const Format dataset_format;

// Whether an HDF5 file is a netCDF-4 one, and so for the netCDF library to read.
bool dataset_is_netcdf(const DataFile *file);

#endif
