// What a name stands for, among those that a caller may read or write.
#ifndef CUSIM_SIM_NAMES_H
#define CUSIM_SIM_NAMES_H

#include "sim/load.h"

typedef struct {
    cusim_info info; // without the axes of the grid
    // A field, a family's first, a definition's output or else -1, or an index into Program.saved,
    // Program.arrays or Program.parameters.
    int index;
    int field_count; // that it has on the grid
} Named;

// An unknown name is STATUS_INPUT, with the nearest known one.
MUST_CHECK Status names_find(const Loaded *loaded, const char *name, Named *named, Error *error);

// Such as "a field".
const char *names_kind(cusim_kind kind);

#endif
