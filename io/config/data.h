// Data in a config: a table written out, or the name of a file.
#ifndef CUSIM_IO_CONFIG_DATA_H
#define CUSIM_IO_CONFIG_DATA_H

#include "io/config/tree.h"

// Reads nested lists, the innermost running along x.
MUST_CHECK Status config_inline_data(Tree *tree, Entry entry, ModelData *data);

// Reads `file` and how to read it, from a group whose keys have been checked.
MUST_CHECK Status config_file_data(Tree *tree, Entry group, ModelData *data);

#endif
