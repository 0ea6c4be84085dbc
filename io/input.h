#ifndef CUSIM_IO_INPUT_H
#define CUSIM_IO_INPUT_H

#include "model/data.h"

// Reads NumPy, HDF5, netCDF, PNG and raw files, text tables and ESRI grids.
extern const DataReader input_reader;

#endif
