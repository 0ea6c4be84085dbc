// A text table with a row for each point. Its header, if it names axes, says which column is which.
#ifndef CUSIM_IO_INPUT_POSITIONS_H
#define CUSIM_IO_INPUT_POSITIONS_H

#include "io/input/format.h"

// Gives the columns in the order of the grid's axes.
extern const Format positions_format;

#endif
