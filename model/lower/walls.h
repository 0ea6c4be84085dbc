// Lowers boundaries to views, whose sides all have the form alpha * inside + beta.
#ifndef CUSIM_MODEL_LOWER_WALLS_H
#define CUSIM_MODEL_LOWER_WALLS_H

#include "model/lower/views.h"

// From here on, binding a definition's name binds its walls too.
void walls_attach(Lowering *lowering);

// Binds the formulas of every field's walls.
MUST_CHECK Status walls_bind(Lowering *lowering);

WallFormulas walls_of_field(const Lowering *lowering, int field, int axis, int side);

// A state field's side, numbered as in a set of sides, for reads of the first cell past it.
MUST_CHECK Status walls_first_layer(Lowering *lowering, int field, Reached reached, int number,
                                    Side *side);

// Fills in the program's views, once all reads are known. A side that none passes is left at 0.
MUST_CHECK Status walls_finish(Lowering *lowering);

#endif
