// A variable of a netCDF file, classic or netCDF-4, with the values that netCDF4-python gives.
#ifndef CUSIM_IO_INPUT_NETCDF_H
#define CUSIM_IO_INPUT_NETCDF_H

#include "io/input/format.h"

extern const Format netcdf_format;

#endif
