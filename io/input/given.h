// Arrays that a host program gives in memory, in place of files.
#ifndef CUSIM_IO_INPUT_GIVEN_H
#define CUSIM_IO_INPUT_GIVEN_H

#include "io/input/format.h"

// Reads DataFile.given.
extern const Format given_format;

#endif
