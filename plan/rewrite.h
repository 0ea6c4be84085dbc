// What the planner's passes need to change their copy of a program.
#ifndef CUSIM_PLAN_REWRITE_H
#define CUSIM_PLAN_REWRITE_H

#include "model/program.h"

// Starts a copy with the same node numbers. It owns only its graph and its arena, so the source
// must outlive it.
void rewrite_start(const Program *source, Program *copy);

// These return the new item's number, and leave pointers to the others stale.
int rewrite_add_field(Program *program, Field field);
int rewrite_add_view(Program *program, View view); // unless there is an equal one

// A view of a field that wraps on periodic axes, and has `wall` on the others.
int rewrite_add_plain_view(Program *program, int field, Side wall);

// The index of the cell `offset` on along an axis, as lowering writes it.
NodeId rewrite_index(Program *program, int axis, int offset);

// Whether a node is such an index, and if so, which.
bool node_is_index(const Program *program, const Node *node, int *axis, int *offset);

// Copies a routine, with the value of each store, reduction and break passed through `change`. That
// includes the stages of forms.
typedef NodeId RootChange(NodeId root, void *context);
Routine rewrite_roots(Program *program, Routine routine, RootChange *change, void *context);
ScalarStore *rewrite_scalar_stores(Program *program, const ScalarStore *stores, int count,
                                   RootChange *change, void *context);

// Passes every node that a program names through `change`, NO_NODE included.
void rewrite_program(Program *program, RootChange *change, void *context);

typedef struct {
    NodeId *nodes; // malloc'd
    int count;
} RootList;

RootChange rewrite_list_root;    // changes nothing, and adds each root to a RootList
RootChange rewrite_replace_root; // looks it up in an array by node

// Completes `replacements`, which is by node: each of `needed` that has none gets a copy of itself
// over its operands' replacements. A filter stays as it is, since indices move in its operand.
void rewrite_users(Graph *graph, const NodeId *needed, int count, NodeId *replacements);

#endif
