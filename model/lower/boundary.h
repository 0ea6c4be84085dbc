// Which boundary each side of each field has, and whether that makes sense.
#ifndef CUSIM_MODEL_LOWER_BOUNDARY_H
#define CUSIM_MODEL_LOWER_BOUNDARY_H

#include "model/lower/footprint.h"

// The field's own wall, or else the top-level one.
const Wall *boundary_wall(const Model *model, int field, int axis, int side);

// Checks the kinds against the grid's axes and centring, and finds the periodic axes.
MUST_CHECK Status boundary_resolve(Lowering *lowering);

// Appends a field's boundary in words, with formulas in their canonical form.
void boundary_describe(const Lowering *lowering, int field, Text *words);

// Checks, and warns about, the reads that pass a field's walls.
MUST_CHECK Status boundary_check_reads(Lowering *lowering, int field, const Footprint *footprint);

#endif
