// Binds formulas to expressions, after giving values to the names that they use.
#ifndef CUSIM_MODEL_LOWER_BIND_H
#define CUSIM_MODEL_LOWER_BIND_H

#include "model/lower/symbols.h"
#include "model/lower/translate.h"

// Gives a value to a symbol, or to all that a formula names, and first to those that they need.
MUST_CHECK Status bind_symbol(Lowering *lowering, Symbol *symbol);
MUST_CHECK Status bind_names(Lowering *lowering, const Source *source);

// These parse and resolve too. A constant is finite. An absent formula leaves `value` as it is.
MUST_CHECK Status bind_formula(Lowering *lowering, const Formula *formula, const char *setting,
                               const Restriction *restriction, Root *root);
MUST_CHECK Status bind_constant(Lowering *lowering, const Formula *formula, const char *setting,
                                double *value);
MUST_CHECK Status bind_whole(Lowering *lowering, const Formula *formula, const char *setting,
                             int64_t low, int64_t high, int64_t *value);

#endif
