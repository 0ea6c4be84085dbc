// What is known of each operation of the graph, but for its value, which model/apply.c gives.
#ifndef CUSIM_MODEL_OPS_H
#define CUSIM_MODEL_OPS_H

#include "model/graph.h"

typedef struct {
    // An expression that is both C and CUDA. $0, $1 and $2 are the operands, $f is "f" for float,
    // $t the type, $k the noise key, $s the slot and $n the integer. NULL for what each back end
    // writes itself, such as a load.
    const char *text;
    // The function that the cpu back end calls on whole vectors, if no operator of C will do. For
    // floats, a transcendental one ends in "f".
    const char *vector;
} OpForm;

typedef struct {
    const char *name; // of the function that is just this op in a config, or NULL
    int arity;
    int cost[2];    // for op_cost: in float32, and in float64
    OpForm form;    // for reals and bools
    OpForm integer; // where ints differ
} OpInfo;

const OpInfo *op_info(Op op);

// The form for a node of this type.
OpForm op_form(Op op, Type type);

// Roughly how many instructions a node of this type takes on its usual path; an addition takes 1.
// Constants cost nothing, and a filter is priced for one tap, without its operand.
int op_cost(Op op, Type type);

// Whether model/elementary.h computes it from reals.
static inline bool op_is_transcendental(Op op) {
    return op >= OP_EXP && op < OP_COUNT;
}

#endif
