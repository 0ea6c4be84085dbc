// The body of a loop as the code writer wants it: a small graph of its own, simplified for the
// cells that it runs on. Loops that differ only in their fields have equal bodies, and share their
// code.
#ifndef CUSIM_KERNELS_CPU_BODY_H
#define CUSIM_KERNELS_CPU_BODY_H

#include "kernels/cpu/loop.h"
#include "kernels/cpu/traits.h"

typedef struct {
    int port;
    NodeId value;
    NodeId condition; // or NO_NODE. It is the same for all cells of a vector
} BodyStore;

// In its graph, the slot of a load is the number of a port. See Context.ports.
typedef struct {
    Program program; // the loop's, but for the graph
    BodyStore *stores;
    int store_count;
    NodeId *masks; // selects between a load of a packed field, which has no other user, and +0
    int mask_count;

    // Set by body_finish.
    Traits *traits;
    NodeId *roots; // the stores' values and conditions
    int root_count;
    int size;    // in nodes
    int weights; // real constants
    int draws;   // of noise, among its nodes
} Body;

static inline bool body_node_draws(const Node *node) {
    return node->op == OP_UNIFORM || node->op == OP_NORMAL;
}

// For any cell, or only for the loop's interior.
Body body_new(const Program *program, const Loop *loop, bool interior);

// To make a body by hand, start one, add its nodes and stores, and finish it.
Body body_start(const Program *program);
void body_finish(Body *body);

// As guards_find. A packed field is also loaded only where it is stored.
NodeId *body_find_guards(const Body *body);

void body_free(Body *body);

#endif
