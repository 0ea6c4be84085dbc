// The order in which a thread evaluates the nodes of a level, chosen to keep few values live.
#ifndef CUSIM_KERNELS_CUDA_RING_ORDER_H
#define CUSIM_KERNELS_CUDA_RING_ORDER_H

#include "model/program.h"

typedef struct {
    NodeId node;
    NodeId guard;    // as from guards_find
    bool is_uniform; // the same in every cell
    // Divisions and square roots share the branch for their rare operands with the next entry, if
    // this is set.
    bool joins_next;
} Placed;

typedef struct {
    Placed *items; // in the arena
    int count;
    int live;                     // the most values that are held at once, constants apart
    double instructions, doubles; // for one cell, loads apart
    bool has_slow_paths;
} Order;

// Whether a node has a quick form in templates/guess.cuh.
static inline bool order_is_guessed(const Node *node) {
    return node->op == OP_DIVIDE || node->op == OP_SQRT;
}

Order order_find(const Program *program, const NodeId *roots, int root_count, Arena *arena);

// Adds what one entry costs a cell, as Order counts it.
void order_count_work(const Graph *graph, const Placed *item, double *instructions,
                      double *doubles);

#endif
