// Questions about one stage, which the planner and every back end ask.
#ifndef CUSIM_PLAN_STAGE_H
#define CUSIM_PLAN_STAGE_H

#include "model/program.h"

// The field that a store only gives another name, or -1 if the store computes.
int store_renamed(const Program *program, const Store *store);

// The values that a map, reduce, extract, scalars or break stage computes, in a malloc'd array: one
// for each store, reduction or value, and NO_NODE for a change of name.
NodeId *stage_roots(const Program *program, const Stage *stage, int *count);

// All that those need, as graph_needed gives it, without the operands of filters.
NodeId *stage_nodes(const Program *program, const Stage *stage, int *count);

// Whether two stages are maps, reductions or scalars stages that do the same. Reductions at
// single cells count as different.
bool stages_are_equal(const Stage *a, const Stage *b);

// Whether it needs a kernel.
bool stage_computes(const Program *program, const Stage *stage);

// Whether a map or reduce stage has an OP_FILTER.
bool stage_has_filter(const Program *program, const Stage *stage);

// The one field that a matmul, multigrid or data stage fills, or -1.
int stage_filled_field(const Stage *stage);

// Calls `visit` for each stage of every routine, with repeats replaced by their bodies.
typedef void StageVisitor(const Program *program, const Stage *stage, void *context);
void stages_visit(const Program *program, StageVisitor *visit, void *context);

#endif
