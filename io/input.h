#ifndef CUSIM_IO_INPUT_H
#define CUSIM_IO_INPUT_H

#include "model/data.h"

// Reads NumPy, HDF5, netCDF, PNG and raw files, text tables and ESRI grids.
extern const DataReader input_reader;

// Whether some cells of an HDF5 dataset lie in the file `other`, to which its own file leads.
bool input_lies_in(const char *path, const char *dataset, const char *other);

#endif
