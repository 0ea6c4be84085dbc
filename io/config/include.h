#ifndef CUSIM_IO_CONFIG_INCLUDE_H
#define CUSIM_IO_CONFIG_INCLUDE_H

#include "io/config/source.h"

// Appends a config to `source` as UTF-8, with each `@include` replaced by the file that it names.
// Places point to `path` and into the arena.
MUST_CHECK Status include_expand(const char *path, const char *bytes, size_t length, Arena *arena,
                                 Source *source, Error *error);

#endif
