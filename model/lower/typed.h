// Adds nodes to a program's graph, giving each the narrowest type that keeps its meaning: truths
// are bools, and arithmetic on indices stays in ints while it is exact.
#ifndef CUSIM_MODEL_LOWER_TYPED_H
#define CUSIM_MODEL_LOWER_TYPED_H

#include "model/graph.h"

// The bounds of a node that is computed from ints alone.
typedef struct {
    bool whole;
    double low, high;
} Range;

typedef struct {
    Graph *graph; // gets all of its nodes through here
    Range *ranges;
    int range_count;
    int64_t operations; // among the nodes
} Typed;

static inline bool op_gives_truth(Op op) {
    return op >= OP_NOT && op <= OP_NOT_EQUAL;
}

// Whether a node counts toward the limit on operations.
static inline bool op_is_operation(Op op) {
    return op > OP_LOAD && op != OP_CAST;
}

// An operation on constants, in float64.
double op_fold(Op op, double a, double b, double c);

// Adds a node as it is.
NodeId typed_add(Typed *typed, Node node);
// Adds an int leaf whose size is at most `bound`.
NodeId typed_counter(Typed *typed, Op op, int slot, double bound);
// The OP_INDEX of an Injection.
NodeId typed_point(Typed *typed);
// A constant that takes its type, and its one rounding, from its user.
NodeId typed_number(Typed *typed, double value);
NodeId typed_as(Typed *typed, NodeId id, Type type);

// Rounds a float64 node if `real` is float32. Bools and ints stay as they are.
NodeId typed_narrow(Typed *typed, NodeId id, Type real);

// Whether a finite number that is not 0 rounds to 0 or infinity in float32, if that is the type.
bool type_loses(Type type, long double value);

// `real` is the type to compute in, where ints will not do.
NodeId typed_apply(Typed *typed, Op op, Type real, NodeId a, NodeId b, NodeId c);

static inline NodeId typed_binary(Typed *typed, Op op, Type real, NodeId a, NodeId b) {
    return typed_apply(typed, op, real, a, b, NO_NODE);
}

static inline NodeId typed_unary(Typed *typed, Op op, Type real, NodeId a) {
    return typed_apply(typed, op, real, a, NO_NODE, NO_NODE);
}

// A copy, as the nodes move.
static inline Node typed_node(const Typed *typed, NodeId id) {
    return typed->graph->nodes[id];
}

bool typed_is_constant(const Typed *typed, NodeId id, double *value);

#endif
