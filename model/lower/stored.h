// A flux or a potential that a step stores in a field must not take the physical wall that was
// meant for the unknown. Past such a wall it has its formula's value, as a definition would.
#ifndef CUSIM_MODEL_LOWER_STORED_H
#define CUSIM_MODEL_LOWER_STORED_H

#include "model/lower/step.h"

// Finds those fields, and those that are copies of others. Rewrites the step's reads of them, and
// records its roots.
MUST_CHECK Status stored_rewrite_step(Lowering *lowering, Step *step);

// Likewise for an expression that is evaluated between steps.
MUST_CHECK Status stored_rewrite_root(Lowering *lowering, Root *root);

#endif
