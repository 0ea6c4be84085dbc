// Writes graph nodes as text that is both C and CUDA, given model/arithmetic.h.
#ifndef CUSIM_KERNELS_EMIT_H
#define CUSIM_KERNELS_EMIT_H

#include "base/text.h"
#include "model/graph.h"

// The C type of a value. Ints are "int64_t".
const char *emit_type(Type type);

// A literal with exactly this value, safe as an operand.
void emit_real(Text *out, Type type, double value);

// An expression for a constant, or for any node that node_apply evaluates. Operands are names, or
// otherwise safe beside any operator; they may be repeated. Ints may be narrower than 64 bits if
// the result fits too.
void emit_operation(Text *out, const Node *node, const char *const operands[MAX_OPERANDS]);

// Appends the text of model/arithmetic.h and kernels/partial.h.
void emit_prelude(Text *out);

#endif
