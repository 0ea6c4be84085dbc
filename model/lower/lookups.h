// The nodes for an entry of an array whose indices are not all constants.
#ifndef CUSIM_MODEL_LOWER_LOOKUPS_H
#define CUSIM_MODEL_LOWER_LOOKUPS_H

#include "model/lower/lowering.h"

// `indices` are in NumPy's order, and NO_NODE past the last. They are rounded, and one that is out
// of range gives NaN.
NodeId lookups_node(Lowering *lowering, int array, const NodeId indices[MAX_OPERANDS], Type real);

#endif
