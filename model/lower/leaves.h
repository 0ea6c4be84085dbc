// The nodes for positions, times, fields and noise in a scene.
#ifndef CUSIM_MODEL_LOWER_LEAVES_H
#define CUSIM_MODEL_LOWER_LEAVES_H

#include "model/lower/expand.h"

// Where an expression is evaluated, relative to the cell.
typedef struct {
    int32_t offset[AXES];
    bool in_filter; // a loop moves it further
} Position;

// `leaf` is an expression with no operands, and `real` the type that its user computes in.
NodeId leaves_node(Lowering *lowering, const Scene *scene, const Node *leaf, Position position,
                   Type real);

// A node that kernels can use for a function of time alone.
NodeId leaves_clock(Lowering *lowering, NodeId function);

#endif
