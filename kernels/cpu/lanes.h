// Writes the commonest operations on explicit vectors, in the terms of templates/cpu_lanes.h.
#ifndef CUSIM_KERNELS_CPU_LANES_EMIT_H
#define CUSIM_KERNELS_CPU_LANES_EMIT_H

#include "base/text.h"
#include "model/graph.h"

// Whether there is a form for a node, given that it and its operands fit the lanes.
bool lanes_have_form(const Node *node);

const char *lanes_type(Type type);

// The function that repeats a scalar in every lane.
const char *lanes_spread(Type type);

// As emit_operation. `operand_type` is that of operand 0.
void lanes_emit_operation(Text *out, const Node *node, Type operand_type,
                          const char *const operands[MAX_OPERANDS]);

#endif
