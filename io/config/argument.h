#ifndef CUSIM_IO_CONFIG_ARGUMENT_H
#define CUSIM_IO_CONFIG_ARGUMENT_H

#include "base/text.h"

#include <stdbool.h>

// Appends a command-line value as one well-formed value of a config. The shell eats quotes, so
// whatever is not a number, list, group or string gets them back, as do such items of a list.
// With `is_text`, all but a string does.
MUST_CHECK Status argument_to_value(const char *argument, bool is_text, Place place, Text *value,
                                    Error *error);

#endif
