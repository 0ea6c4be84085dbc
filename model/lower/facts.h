#ifndef CUSIM_MODEL_LOWER_FACTS_H
#define CUSIM_MODEL_LOWER_FACTS_H

#include "model/lower/expression.h"

// Fills in the facts of a new expression, from those of its operands.
void facts_deduce(Expressions *expressions, ExprId id);

#endif
