// Lowers boundaries to views, whose sides all have the form alpha * inside + beta.
#ifndef CUSIM_MODEL_LOWER_WALLS_H
#define CUSIM_MODEL_LOWER_WALLS_H

#include "model/lower/lowering.h"

// Binds the formulas of every wall.
MUST_CHECK Status walls_bind(Lowering *lowering);

// The view for reads of a field at the cell itself.
int walls_inner_view(Lowering *lowering, int field);
// The view for other reads of a field that has the walls of state field `owner`.
int walls_outer_view(Lowering *lowering, int field, int owner, double time_offset);

// Fills in the program's views, once all reads are known. A side that none passes is left at 0.
MUST_CHECK Status walls_finish(Lowering *lowering);

void walls_free(Walls *walls);

#endif
