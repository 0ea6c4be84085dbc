// Finds the rows of numbers in a text table, and checks that they can be read in one way only.
#ifndef CUSIM_IO_INPUT_ROWS_H
#define CUSIM_IO_INPUT_ROWS_H

#include "io/input/table.h"

// Moves from before the first line to the first row of numbers, past any title and header, and
// settles the separator.
MUST_CHECK Status rows_find_first(const Table *table, Cells *cells, Error *error);

// Checks all rows from that one on, gives their shape, and settles `table->thousands`.
MUST_CHECK Status rows_check(Table *table, Cells cells, Shape *shape, Error *error);

// The place of a line of the table.
Place rows_place(const Table *table, int64_t line);

#endif
