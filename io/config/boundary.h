#ifndef CUSIM_IO_CONFIG_BOUNDARY_H
#define CUSIM_IO_CONFIG_BOUNDARY_H

#include "io/config/tree.h"

// Reads a `boundary` setting into the sides that it names.
MUST_CHECK Status config_boundary(Tree *tree, Entry entry, ModelBoundary *boundary);

#endif
