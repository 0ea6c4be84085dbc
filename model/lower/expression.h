// Expressions as mathematics: names are resolved and constants folded, but nothing has a type yet,
// and shifts and stencils are not multiplied out. So the size is that of what the user wrote.
#ifndef CUSIM_MODEL_LOWER_EXPRESSION_H
#define CUSIM_MODEL_LOWER_EXPRESSION_H

#include "model/lower/facts.h"

ExprId expression_add(Expressions *expressions, Node node);
ExprId expression_number(Expressions *expressions, double value);
// Folds constants, and turns numbers into truths where `op` needs them.
ExprId expression_apply(Expressions *expressions, Op op, ExprId a, ExprId b, ExprId c);
// Whether a condition holds. NaN does not.
ExprId expression_holds(Expressions *expressions, ExprId id);
ExprId expression_field(Expressions *expressions, int field);
ExprId expression_mark(Expressions *expressions, ExprId id, unsigned uses);
ExprId expression_reduce(Expressions *expressions, ReductionKind kind, Region region, ExprId id);
// The sum over the grid, times or over a number, with no overflow between the two.
ExprId expression_sum(Expressions *expressions, ExprId id, Op op, double number);
ExprId expression_mean(Expressions *expressions, ExprId id);
// Registers taps, which must outlive the expressions, and returns their slot.
int expression_add_stencil(Expressions *expressions, Stencil stencil);
ExprId expression_stencil(Expressions *expressions, int slot, ExprId id);
// Lets a linear sum of neighbours count as a filter, whose weights take in a constant divisor.
ExprId expression_as_filter(Expressions *expressions, ExprId id);
void expressions_free(Expressions *expressions);

// The place of an expression in a list from graph_needed, or -1 for NO_NODE.
int expression_find(const ExprId *needed, int count, ExprId id);

static inline ExprId expression_binary(Expressions *expressions, Op op, ExprId a, ExprId b) {
    return expression_apply(expressions, op, a, b, NO_NODE);
}

#endif
