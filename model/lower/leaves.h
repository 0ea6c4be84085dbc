// The nodes for positions, times, fields and noise in a context.
#ifndef CUSIM_MODEL_LOWER_LEAVES_H
#define CUSIM_MODEL_LOWER_LEAVES_H

#include "model/lower/views.h"

// Where and when expressions are evaluated.
typedef struct {
    Type type;                // of arithmetic that differs from cell to cell
    bool fuses;               // whether a * b + c may become an fma
    bool on_host;             // the roots are for an Evaluator, and so need no clock
    bool in_map;              // the roots are stores of a map stage
    bool anywhere;            // the roots are evaluated outside the grid too
    double time_offset;       // from the start of the step, in steps
    bool ends_step;           // `step` counts this step too
    NodeId pass;              // NO_NODE outside any repeat
    const int *stage_fields;  // by state field: the one that stands in for it. May be NULL
    const int *stage_scalars; // likewise, by the number of a user's scalar
    Reached unknown_reached;  // the time of a FIELD_UNKNOWN's walls
    int unknown;              // the field that stands in for a FIELD_UNKNOWN
    const Grid *grid;         // an array's, or NULL for the program's
    bool on_wall;             // positions along wall_axis are the wall's
    int wall_axis, wall_side;
} Context;

// What stands in for one of the user's fields or scalars.
static inline int context_field(const Context *context, int field) {
    return context->stage_fields ? context->stage_fields[field] : field;
}

static inline int context_scalar(const Context *context, int scalar) {
    return context->stage_scalars ? context->stage_scalars[scalar] : scalar;
}

// Where an expression is evaluated, relative to the cell.
typedef struct {
    int32_t offset[AXES];
    bool in_filter; // a loop moves it further
} Position;

// `leaf` is an expression with no operands, and `real` the type that its user computes in.
NodeId leaves_node(Lowering *lowering, const Context *context, const Node *leaf, Position position,
                   Type real);

// Whether a position lies past any of a set of sides (footprint.h), or NO_NODE if it never does.
NodeId leaves_outside(Lowering *lowering, const Context *context, int sides, Position position);

// Whether the cell itself has this index.
NodeId leaves_is_at(Lowering *lowering, int axis, int64_t index);

// A node that kernels can use for a function of time alone.
NodeId leaves_clock(Lowering *lowering, NodeId function);

#endif
