// Lowers boundaries to views, whose sides all have the form alpha * inside + beta.
#ifndef CUSIM_MODEL_LOWER_WALLS_H
#define CUSIM_MODEL_LOWER_WALLS_H

#include "model/lower/lowering.h"

// Binds the formulas of every wall.
MUST_CHECK Status walls_bind(Lowering *lowering);

// Fills in the program's views, once all reads are known. A side that none passes is left at 0.
MUST_CHECK Status walls_finish(Lowering *lowering);

#endif
