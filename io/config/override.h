// `--set PATH=VALUE`, applied as an edit of the config's text. The edited text is then read like
// any other, and can be printed to repeat the run.
#ifndef CUSIM_IO_CONFIG_OVERRIDE_H
#define CUSIM_IO_CONFIG_OVERRIDE_H

#include "io/config/source.h"

// Applies PATH=VALUE lines in order. Their places are kept in the arena.
MUST_CHECK Status override_apply(Source *source, const char *lines, Arena *arena, Error *error);

#endif
