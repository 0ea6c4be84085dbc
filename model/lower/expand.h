// Multiplies expressions out into the program's graph, and makes the stages that evaluate them.
#ifndef CUSIM_MODEL_LOWER_EXPAND_H
#define CUSIM_MODEL_LOWER_EXPAND_H

#include "model/lower/leaves.h"
#include "model/lower/stages.h"

// Gives each root a node of `type`. The stages that set the scalars which they read are appended.
MUST_CHECK Status expand_roots(Lowering *lowering, const Context *context, const Root *roots,
                               int count, Type type, NodeId *values, Stages *stages);

// Expands a function of position, in float64, into the graph of another program and on its grid.
MUST_CHECK Status expand_apart(Lowering *lowering, Root root, Program *own, NodeId *value);

// A value, and the field or scalar that takes it.
typedef struct {
    bool is_scalar;
    int target;
    Root value;
} Change;

// Appends the stages that make the changes, all at once.
MUST_CHECK Status expand_changes(Lowering *lowering, const Context *context, const Change *changes,
                                 int count, Stages *stages);

// The same for `values` that go to `fields`.
MUST_CHECK Status expand_stores(Lowering *lowering, const Context *context, const int *fields,
                                const Root *values, int count, Stages *stages);

#endif
