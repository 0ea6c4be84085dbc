// What a node's value depends on, for finding the functions of position alone.
#ifndef CUSIM_PLAN_DEPENDENCE_H
#define CUSIM_PLAN_DEPENDENCE_H

#include "model/graph.h"

typedef struct {
    bool changes;  // with the fields or the time. So does a filter, in which indices move
    unsigned axes; // that it varies along, as bits
    double cost;   // its operands' together, to which the caller adds its own
} Dependence;

// `known` is by node, and holds the operands'.
Dependence dependence_of(const Node *node, const Dependence *known);

// A malloc'd array by node, which holds those of `needed`, from graph_needed, with costs of 0.
Dependence *dependences_find(const Graph *graph, const NodeId *needed, int count);

#endif
