// Finds the work that a kernel can skip with a branch, because a `where` or a `?:` on position
// uses it only in part of the grid.
#ifndef CUSIM_PLAN_GUARDS_H
#define CUSIM_PLAN_GUARDS_H

#include "model/program.h"

// Gives a malloc'd array by node of the program: the node's *guard*, or NO_NODE. A guard is a bool
// function of position alone. The nodes under it feed only each other and the `then` side of
// selects on it, so where it fails they may have any value.
//
// Guards do not nest: a guard, and all it needs, has none. Nor has a root, or any leaf but a load.
// The operands of filters are not followed. NO_NODE roots are skipped.
NodeId *guards_find(const Program *program, const NodeId *roots, int count);

#endif
