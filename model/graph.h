// The expression graph that all back ends evaluate. It settles the order of operations and every
// fused multiply-add; a back end rounds each node to its type and changes nothing.
#ifndef CUSIM_MODEL_GRAPH_H
#define CUSIM_MODEL_GRAPH_H

#include "model/grid.h"

#include <stddef.h>

typedef enum { TYPE_BOOL, TYPE_INT, TYPE_F32, TYPE_F64 } Type;

typedef enum {
    // Leaves.
    // `integer` (bool, int), or `real`, already rounded to the type. `slot` is a ConstantKind.
    OP_CONSTANT,
    OP_INDEX,  // int: the cell's index along axis `slot`, inside the grid (but see OP_FILTER, Side)
    OP_STEP,   // int: steps finished so far
    OP_PASS,   // int: passes finished of the enclosing STAGE_REPEATs, as one mixed-radix number
    OP_CLOCK,  // f64: Program.clock[slot] at this step
    OP_SCALAR, // f64: scalar `slot`, set by a reduction or a scalars stage
    OP_INJECT, // Program.injections[slot] at the cell, in the program's precision
    OP_LOAD,   // Program.views[slot] at the cell + `offset`, in the program's precision

    // The sum over Program.filters[slot], in order, of weight * (operand 0 at the cell + the tap's
    // offset): a product for the first tap, then one fma each. In the operand, OP_INDEX is the
    // moved index, neither wrapped nor clamped.
    OP_FILTER,

    // A real: the value of Program.lookups[slot] at operand 0. That is an int, which is clamped to
    // its `integer` values, or a whole real within them.
    OP_LOOKUP,

    // Noise of key `integer`, from three ints: the cell's number, the step and the pass.
    OP_UNIFORM,
    OP_NORMAL,

    OP_CAST,   // from the operand's type: bool or int to any number, or between the reals
    OP_SELECT, // bool, then, else
    OP_NOT,    // bools
    OP_AND,
    OP_OR,
    OP_LESS, // two numbers of one type, to a bool
    OP_LESS_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,

    // Ints or reals; operands have the node's type. An int never overflows, and an int's divisor
    // in OP_MOD is a positive constant.
    OP_NEGATE,
    OP_ABS,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_MOD,
    OP_MIN,
    OP_MAX,

    // Reals, exact or correctly rounded.
    OP_DIVIDE,
    OP_FMA, // a * b + c
    OP_SQRT,
    OP_FLOOR,
    OP_CEIL,
    OP_ROUND,
    OP_SIGN,

    // Reals, as model/elementary.h computes them.
    OP_EXP,
    OP_LOG,
    OP_LOG10,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_ERF,
    OP_ATAN2,
    OP_POW,
    OP_HYPOT,
    OP_COUNT
} Op;

// A kernel takes a constant as an argument, unless its code depends on the value. Slots from
// CONSTANT_APART on are arguments that stay apart from others of the same value.
typedef enum { CONSTANT_ARGUMENT, CONSTANT_LITERAL, CONSTANT_APART } ConstantKind;

// An index into Graph.nodes. Operands come before their users, and 0 is no node.
typedef int32_t NodeId;
enum { NO_NODE = 0, MAX_OPERANDS = 3 };

// What an op does not use is zero.
typedef struct {
    Op op;
    Type type;
    NodeId operand[MAX_OPERANDS];
    int32_t slot;
    int32_t offset[AXES];
    int64_t integer;
    double real;
} Node;

typedef struct Bucket Bucket;

// A zeroed Graph is empty.
typedef struct {
    Node *nodes;
    NodeId count;    // node 0 included, once there are any
    Bucket *buckets; // finds equal nodes
    size_t bucket_count;
} Graph;

// The value of a node: `integer` for bools and ints, else `real`, exact in the node's type.
typedef union {
    int64_t integer;
    double real;
} Value;

// Returns the node equal to `node`, adding it if there is none. Pointers to nodes go stale.
NodeId graph_add(Graph *graph, Node node);
void graph_free(Graph *graph);

// The nodes that `roots` need, in ascending order, in a malloc'd array. NO_NODE roots are skipped.
// The operand of a filter is followed only if `into_filters`.
NodeId *graph_needed(const Graph *graph, const NodeId *roots, int root_count, bool into_filters,
                     int *count);

// Evaluates a node that is no leaf, filter or lookup. `operand_type` is that of operand 0.
Value node_apply(const Node *node, Type operand_type, const Value operands[MAX_OPERANDS]);

static inline bool type_is_real(Type type) {
    return type == TYPE_F32 || type == TYPE_F64;
}

// Bytes in a real.
static inline size_t type_size(Type type) {
    return type == TYPE_F32 ? sizeof(float) : sizeof(double);
}

#endif
