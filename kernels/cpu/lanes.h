// Writes operations on explicit vectors, in the terms of templates/cpu_lanes.h and cpu_functions.h.
#ifndef CUSIM_KERNELS_CPU_LANES_EMIT_H
#define CUSIM_KERNELS_CPU_LANES_EMIT_H

#include "base/text.h"
#include "kernels/cpu/body.h"

// Whether there is a form for each of a body's values that varies along x.
bool lanes_suit(const Body *body);

const char *lanes_type(const Program *program, Type type);

// The function that repeats a scalar in every lane.
const char *lanes_spread(const Program *program, Type type);

// As emit_operation.
void lanes_emit_operation(Text *out, const Program *program, const Traits *traits, const Node *node,
                          const char *const operands[MAX_OPERANDS]);

#endif
