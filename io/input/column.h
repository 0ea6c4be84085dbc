// Finds a column of a text table by the name in its header. Other columns may hold any text.
#ifndef CUSIM_IO_INPUT_COLUMN_H
#define CUSIM_IO_INPUT_COLUMN_H

#include "io/input/rows.h"

// `start` is before the first line. The header may be a comment, as numpy.savetxt writes it.
MUST_CHECK Status column_find(const DataFile *file, Cells start, Layout *layout, Error *error);

#endif
