// Translates one name, look-up, shift or operator, after its operands.
#ifndef CUSIM_MODEL_LOWER_ITEMS_H
#define CUSIM_MODEL_LOWER_ITEMS_H

#include "model/lower/site.h"
#include "model/lower/symbols.h"

// For any item but a sum over an index, or a call of the user's function. `arguments` are those of
// the function whose body holds it.
MUST_CHECK Status items_translate(const Site *site, const ExprId *arguments, ExprId *value);

// The index that a name must be.
MUST_CHECK Status items_find_index(Lowering *lowering, const Source *source, const Item *item,
                                   Symbol **index);

// Checks the names and calls in a subexpression that may never be translated.
MUST_CHECK Status items_check(Lowering *lowering, const Source *source, int root);

#endif
