// Formats that are not read, and how to convert them.
#ifndef CUSIM_IO_INPUT_FOREIGN_H
#define CUSIM_IO_INPUT_FOREIGN_H

#include "io/input/mapping.h"

// Fails if the file is of such a format.
MUST_CHECK Status foreign_refuse(const DataFile *file, const Mapping *mapping, Error *error);

// A name for a command that is offered for pasting: itself, or "NAME" if it would need quoting.
const char *foreign_argument(const char *name);

#endif
