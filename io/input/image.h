// A PNG picture, as grey levels from 0 to 1. A pixel that is wholly transparent is missing.
#ifndef CUSIM_IO_INPUT_IMAGE_H
#define CUSIM_IO_INPUT_IMAGE_H

#include "io/input/format.h"

#define IMAGE_MAGIC "\x89PNG\r\n\x1A\n"

extern const Format image_format;

#endif
