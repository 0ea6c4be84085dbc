// Multiplies expressions out into the program's graph, and makes the stages that evaluate them.
#ifndef CUSIM_MODEL_LOWER_EXPAND_H
#define CUSIM_MODEL_LOWER_EXPAND_H

#include "model/lower/stages.h"

// Where and when expressions are evaluated.
typedef struct {
    Type type;               // of arithmetic that differs from cell to cell
    bool fuses;              // whether a * b + c may become an fma
    bool on_host;            // the roots are for an Evaluator, and so need no clock
    double time_offset;      // from the start of the step, in steps
    NodeId pass;             // NO_NODE outside any repeat
    const int *stage_fields; // by state field: the one that stands in for it. May be NULL
    const Grid *grid;        // a table's, or NULL for the program's
    bool on_wall;            // positions along wall_axis are the wall's
    int wall_axis, wall_side;
} Scene;

// Gives each root a node of `type`. The stages that set the scalars which they read are appended.
MUST_CHECK Status expand_roots(Lowering *lowering, const Scene *scene, const Root *roots, int count,
                               Type type, NodeId *values, Stages *stages);

// Appends the stages that store `values` in `fields`, all at once.
MUST_CHECK Status expand_stores(Lowering *lowering, const Scene *scene, const int *fields,
                                const Root *values, int count, Stages *stages);

#endif
