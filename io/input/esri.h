// ESRI's ASCII grid: keys such as ncols and NODATA_value, and then the cells, from the north.
#ifndef CUSIM_IO_INPUT_ESRI_H
#define CUSIM_IO_INPUT_ESRI_H

#include "io/input/format.h"

bool esri_is_grid(const Mapping *mapping);

extern const Format esri_format;

#endif
