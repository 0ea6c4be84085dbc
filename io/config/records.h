// Reads the config's `records`.
#ifndef CUSIM_IO_CONFIG_RECORDS_H
#define CUSIM_IO_CONFIG_RECORDS_H

#include "io/config/tree.h"

MUST_CHECK Status config_records(Tree *tree, Entry group, Model *model);

#endif
