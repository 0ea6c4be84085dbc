// The nodes for an entry of an array whose indices are not all constants.
#ifndef CUSIM_MODEL_LOWER_LOOKUPS_H
#define CUSIM_MODEL_LOWER_LOOKUPS_H

#include "model/lower/lowering.h"

// `entry` is an EXPR_ENTRY, and `indices` are its operands' nodes. They are rounded, and one that
// is out of range gives NaN.
NodeId lookups_node(Lowering *lowering, const Node *entry, const NodeId indices[MAX_OPERANDS],
                    Type real, bool in_clock);

#endif
