// The order in which one iteration of a loop computes its values. An unrolled iteration covers some
// slices, and some vectors side by side in each. Each vector has a copy of every node.
#ifndef CUSIM_KERNELS_CPU_ORDER_H
#define CUSIM_KERNELS_CPU_ORDER_H

#include "kernels/cpu/body.h"

typedef struct {
    int slices, vectors;
} Unroll;

typedef struct {
    int ready[AXES + 2]; // sorts the items, most significant last
    NodeId id;
    int copy, slice;
    bool shared;  // a load of cells that another slice loads too
    NodeId guard; // or NO_NODE. Items that can share a branch are next to each other
} Item;

typedef struct {
    Item *items; // malloc'd
    int count;
} Order;

// `guards` is from guards_find, or NULL.
Order order_new(const Body *body, const NodeId *roots, int root_count, Unroll unroll,
                const NodeId *guards);

// So many slices, with as many vectors as the registers hold.
Unroll order_widest_unroll(const Body *body, int slices);

#endif
