// Short ways to write the solver's own formulas, and the stages that evaluate them.
#ifndef CUSIM_MODEL_SOLVE_TERMS_H
#define CUSIM_MODEL_SOLVE_TERMS_H

#include "model/lower/stages.h"

// The type that formulas are computed in.
typedef struct {
    Typed *typed;
    Type type;
} Terms;

static inline NodeId term_number(Terms in, double value) {
    return typed_number(in.typed, value);
}

static inline NodeId term_of(Terms in, Op op, NodeId a, NodeId b) {
    return typed_binary(in.typed, op, in.type, a, b);
}

static inline NodeId term_sum(Terms in, NodeId a, NodeId b) {
    return term_of(in, OP_ADD, a, b);
}

static inline NodeId term_difference(Terms in, NodeId a, NodeId b) {
    return term_of(in, OP_SUBTRACT, a, b);
}

static inline NodeId term_product(Terms in, NodeId a, NodeId b) {
    return term_of(in, OP_MULTIPLY, a, b);
}

static inline NodeId term_square(Terms in, NodeId a) {
    return term_product(in, a, a);
}

static inline NodeId term_scaled(Terms in, NodeId a, double factor) {
    return term_product(in, a, term_number(in, factor));
}

static inline NodeId term_negative(Terms in, NodeId a) {
    return term_of(in, OP_NEGATE, a, NO_NODE);
}

static inline NodeId term_size(Terms in, NodeId a) {
    return term_of(in, OP_ABS, a, NO_NODE);
}

static inline NodeId term_not(Terms in, NodeId a) {
    return term_of(in, OP_NOT, a, NO_NODE);
}

static inline NodeId term_is_positive(Terms in, NodeId a) {
    return term_of(in, OP_LESS, term_number(in, 0), a);
}

static inline NodeId term_positive_part(Terms in, NodeId a) {
    return term_of(in, OP_MAX, a, term_number(in, 0));
}

// base + factor * a
static inline NodeId term_step(Terms in, NodeId base, NodeId factor, NodeId a) {
    return typed_apply(in.typed, OP_FMA, in.type, factor, a, base);
}

static inline NodeId term_choice(Terms in, NodeId test, NodeId yes, NodeId no) {
    return typed_apply(in.typed, OP_SELECT, in.type, test, yes, no);
}

// 0 where the test fails.
static inline NodeId term_where(Terms in, NodeId test, NodeId a) {
    return term_choice(in, test, a, term_number(in, 0));
}

// 0 where the divisor is.
static inline NodeId term_ratio(Terms in, NodeId a, NodeId divisor) {
    return term_where(in, term_of(in, OP_NOT_EQUAL, divisor, term_number(in, 0)),
                      term_of(in, OP_DIVIDE, a, divisor));
}

static inline NodeId term_scalar(Terms in, int scalar) {
    return typed_add(in.typed, (Node){.op = OP_SCALAR, .type = TYPE_F64, .slot = scalar});
}

// The rounding of one operation, relative to its result.
static inline double term_rounding(Terms in) {
    return in.type == TYPE_F32 ? 0x1p-24 : 0x1p-53;
}

// A field at the cell.
NodeId term_field(Lowering *lowering, int field);

// Copies a formula with some leaves replaced. `replace` gives NO_NODE for a node that stays.
typedef NodeId TermChange(void *context, NodeId id);
NodeId term_replace(Typed *typed, NodeId root, TermChange *replace, void *context);

// These append one stage. A store or sum whose value is NO_NODE is left out.
void terms_store(Lowering *lowering, Stages *stages, const Store *stores, size_t count);
void terms_set(Lowering *lowering, Stages *stages, const ScalarStore *stores, size_t count);
void terms_reduce(Lowering *lowering, Stages *stages, const Reduction *reductions, size_t count);
// With a failure, it ends the run too.
void terms_break(Lowering *lowering, Stages *stages, NodeId condition, const Failure *failure);
// Leaves `body` empty.
Stage terms_loop(Lowering *lowering, Stages *body, int64_t count);

#define TERMS_LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)

static inline Reduction reduction_of(ReductionKind kind, int scalar, NodeId value) {
    return (Reduction){kind, value, scalar, 1, 1};
}

#endif
