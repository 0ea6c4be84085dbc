// On a node grid, a `value` wall holds the nodes that lie on it. These are known once the step has
// been surveyed (stored.h), since only a field that carries its values on inherits any.
#ifndef CUSIM_MODEL_LOWER_HELD_H
#define CUSIM_MODEL_LOWER_HELD_H

#include "model/lower/leaves.h"
#include "model/lower/stages.h"

// Whether a wall holds the cell in a state field, as a truth. NO_NODE if it holds none.
ExprId held_nodes(Lowering *lowering, int field);

static const Reached reached_start = {0, false}, reached_end = {1, true};

// For what a statement of `update` or time.each_stage assigns in a context.
static inline Reached held_reached_in(const Context *context) {
    return context->stage_fields ? (Reached){context->time_offset, false} : reached_end;
}

// `value`, but with the wall's g in the nodes that are held in a state field.
ExprId held_value(Lowering *lowering, int field, ExprId value, Reached reached);

// Appends a stage as it is, and then one that sets the held nodes of the fields that it stores.
MUST_CHECK Status held_after(Lowering *lowering, Stage stage, Reached reached, Stages *stages);

// Sets Program.holds.
MUST_CHECK Status held_lower_holds(Lowering *lowering);

// Calls held_after for each stage of the program's start, so that later ones read the walls'
// values.
MUST_CHECK Status held_lower_start(Lowering *lowering, Stages *stages);

#endif
