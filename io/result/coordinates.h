// Where the cells of frames and records lie, in the CF conventions that xarray reads.
#ifndef CUSIM_IO_RESULT_COORDINATES_H
#define CUSIM_IO_RESULT_COORDINATES_H

#include "io/result/layout.h"
#include "io/result/scales.h"

// Of coordinates that are no axis. They have netCDF's prefix for a variable with the name of a
// dimension, here the root's. Its readers leave the prefix out, and h5netcdf fails without it.
extern const char *const coordinates_other_names[AXES];

// Writes a table's coordinates into its group, as datasets with the properties `creation`. Each
// axis of its columns gets a scale, and one that a record cuts to a single index a lone number.
// Points are numbered along their axis, and have their positions beside it.
MUST_CHECK Status coordinates_write(Hdf5Scope *scope, const Program *program, Table table,
                                    hid_t group, hid_t creation, Scale scales[AXES]);

// Gives a dataset of cells the attributes that name its other coordinates and its means.
MUST_CHECK Status coordinates_describe(Hdf5Scope *scope, const Program *program, Table table,
                                       hid_t dataset);

#endif
