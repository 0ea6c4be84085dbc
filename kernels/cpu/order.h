// The order in which one turn of a loop computes its values. A turn covers a patch of cells: some
// slices, and some vectors side by side in each. Each vector has a copy of every node.
#ifndef CUSIM_KERNELS_CPU_ORDER_H
#define CUSIM_KERNELS_CPU_ORDER_H

#include "kernels/cpu/loop.h"
#include "kernels/cpu/traits.h"

typedef struct {
    int slices, vectors;
} Patch;

typedef struct {
    int ready[AXES + 2]; // sorts the items, most significant last
    NodeId id;
    int copy, slice;
    bool shared; // a load of cells that another slice loads too
} Item;

typedef struct {
    Item *items; // malloc'd
    int count;
} Order;

Order order_new(const Program *program, const Traits *traits, const NodeId *roots, int root_count,
                Patch patch);

// The loop's jam, with as many vectors as the registers hold.
Patch order_widest_patch(const Program *program, const Traits *traits, const Loop *loop);

#endif
