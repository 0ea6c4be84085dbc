// What each kind of name stands for.
#ifndef CUSIM_MODEL_LOWER_VALUES_H
#define CUSIM_MODEL_LOWER_VALUES_H

#include "model/lower/symbols.h"

// False for a name that has no value, or none before the grid is known.
bool values_available(const Lowering *lowering, const Symbol *symbol);

// Sets the value of a symbol whose needs are resolved.
MUST_CHECK Status values_assign(Lowering *lowering, Symbol *symbol);

#endif
