// Writes graph nodes as text that is both C and CUDA, after emit_prelude.
#ifndef CUSIM_KERNELS_EMIT_H
#define CUSIM_KERNELS_EMIT_H

#include "base/text.h"
#include "model/graph.h"

// The C type of a value. Ints are "int64_t".
const char *emit_type(Type type);

// These write a model's numbers inside the marks that kernels/numbers.h lifts. They are safe as
// operands, but no constant expressions. Zero stays a literal, as do infinities and NaN.
void emit_real(Text *out, Type type, double value);
void emit_integer(Text *out, int64_t value);

// For a finite number that is worked out from a divisor. It keeps a place of its own, even if it
// happens to equal another.
void emit_derived(Text *out, Type type, double value, const char *role, double divisor);

// Declares an array of finite values at file scope.
void emit_list(Text *out, Type type, const char *name, const double *values, int count);

// Whether a node is a constant that emit_operation marks, so that it is lifted.
bool emit_is_number(const Node *node);

// An expression for a constant, a lookup, or any node that node_apply evaluates. Operands are
// names, or otherwise safe beside any operator; they may be repeated. Ints may be narrower than 64
// bits if the result fits too.
void emit_operation(Text *out, const Node *node, const char *const operands[MAX_OPERANDS]);

// Appends the text of model/arithmetic.h and kernels/partial.h, and that of model/elementary.h if
// the graph has a use for it. The graph may be NULL.
void emit_prelude(Text *out, const Graph *graph);

// After the prelude, appends the elementary functions once more, in other terms than those of
// model/elementary/scalar_terms.h, if the graph has one of this type.
void emit_elementary(Text *out, const Graph *graph, Type type, const char *terms);

#endif
