#ifndef CUSIM_IO_INPUT_H
#define CUSIM_IO_INPUT_H

#include "model/data.h"

// Reads NumPy, text and HDF5 files.
extern const DataReader input_reader;

#endif
