// Which cells of which fields are read. Offsets are signed, so that a forward difference followed
// by a backward one reaches one cell each way, not two.
#ifndef CUSIM_PLAN_FOOTPRINT_H
#define CUSIM_PLAN_FOOTPRINT_H

#include "base/numbers.h"
#include "model/program.h"

// The least and greatest offset on each axis. The cell itself counts, so low <= 0 <= high.
typedef struct {
    bool read; // to compute something; a change of name is no read
    int low[AXES], high[AXES];
} Footprint;

// Widens a footprint to hold an offset.
void footprint_add(Footprint *footprint, const int32_t offset[AXES]);

// Widens a footprint to hold another.
void footprint_join(Footprint *footprint, const Footprint *other);

// What is read in all when every cell of `region` reads `each`.
Footprint footprint_sum(const Footprint *region, const Footprint *each);

// A read past a wall that has an index map lands inside, as far from the reader on either side.
// Widens the footprint of some reads of a view to hold those cells.
void footprint_fold(Footprint *footprint, const View *view);

static inline int footprint_reach(const Footprint *footprint, int axis) {
    return (int)greatest(-footprint->low[axis], footprint->high[axis]);
}

static inline bool footprint_holds(const Footprint *footprint, const Footprint *other) {
    bool holds = true;
    for (int axis = 0; axis < AXES; axis++)
        holds &=
            footprint->low[axis] <= other->low[axis] && footprint->high[axis] >= other->high[axis];
    return holds;
}

static inline bool footprint_is_cell(const Footprint *footprint) {
    return !footprint_reach(footprint, 0) && !footprint_reach(footprint, 1) &&
           !footprint_reach(footprint, 2);
}

// What some nodes read of all fields together, filters included, before any wall is applied.
Footprint footprint_of_nodes(const Program *program, const NodeId *roots, int count);

// What a stage reads of each field, folded at its walls, in a malloc'd array. Not for a repeat.
Footprint *footprints_of_stage(const Program *program, const Stage *stage);

// Those, all joined.
Footprint footprint_of_stage(const Program *program, const Stage *stage);

#endif
