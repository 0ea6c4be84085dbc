// Which boundary each side of each field has, and whether that makes sense.
#ifndef CUSIM_MODEL_LOWER_BOUNDARY_H
#define CUSIM_MODEL_LOWER_BOUNDARY_H

#include "model/lower/footprint.h"

// The field's own wall, or else the top-level one.
const Wall *boundary_wall(const Model *model, int field, int axis, int side);

// Such as "x_min".
const char *boundary_side_name(int side);

static inline bool boundary_is_physical(const Wall *wall) {
    return wall->kind == WALL_VALUE || wall->kind == WALL_GRADIENT;
}

// The set of sides on which a field takes a physical kind from the top-level boundary.
int boundary_inherited_physical_sides(const Lowering *lowering, int field);

// Checks the kinds against the grid's axes, and finds the periodic axes.
MUST_CHECK Status boundary_resolve(Lowering *lowering);

// Likewise for a definition's own walls, once those are known.
MUST_CHECK Status boundary_check_definition(Lowering *lowering, const char *name,
                                            const ModelBoundary *boundary);

// Appends a boundary in words, with formulas in their canonical form. `inherited` may be NULL.
void boundary_describe(const Lowering *lowering, const ModelBoundary *own,
                       const ModelBoundary *inherited, Text *words);

#endif
