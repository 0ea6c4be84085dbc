// Recognises a copy, a Runge-Kutta stage or an average of other fields: a formula that, with
// dt = 0, adds their values by weights that sum to 1, besides terms that read no field. It is the
// same quantity as they are, so their walls suit it.
#ifndef CUSIM_MODEL_LOWER_COPIES_H
#define CUSIM_MODEL_LOWER_COPIES_H

#include "model/lower/statement.h"

// Gives those fields for one target of a statement, or none if its formula is of another kind.
MUST_CHECK Status copies_find(Lowering *lowering, const Statement *statement, int target,
                              FieldSet *originals);

#endif
