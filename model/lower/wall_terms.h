// What each kind of wall gives, for a field and for a definition alike.
#ifndef CUSIM_MODEL_LOWER_WALL_TERMS_H
#define CUSIM_MODEL_LOWER_WALL_TERMS_H

#include "model/lower/expression.h"

IndexMap wall_index_map(WallKind kind, bool node_centred);

// The distance from a cell `depth` outside a wall to its mirror image.
ExprId wall_distance(Expressions *expressions, int axis, ExprId depth);

// Sets alpha and beta of outside = alpha * inside + beta. Returns false, and leaves them, for a
// wall that needs no arithmetic: it gives the cell inside, or 0 if it has no index map.
bool wall_terms(Expressions *expressions, const WallFormulas *wall, ExprId distance,
                ExprId terms[2]);

// Whether a wall sets the nodes that lie on it.
bool wall_holds_nodes(const Grid *grid, WallKind kind, int axis);

// Whether the cell is the outermost one at a side.
ExprId wall_is_at(Expressions *expressions, int axis, int side);

#endif
