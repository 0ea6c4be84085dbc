// NumPy's .npy format, versions 1 to 3.
#ifndef CUSIM_IO_INPUT_NUMPY_H
#define CUSIM_IO_INPUT_NUMPY_H

#include "io/input/format.h"

#define NUMPY_MAGIC "\x93NUMPY"

extern const Format numpy_format;

#endif
