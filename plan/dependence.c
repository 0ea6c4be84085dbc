#include "plan/dependence.h"

#include "base/memory.h"

Dependence dependence_of(const Node *node, const Dependence *known) {
    if (!node->operand[0] || node->op == OP_FILTER)
        return (Dependence){.changes = node->op != OP_CONSTANT && node->op != OP_INDEX,
                            .axes = node->op == OP_INDEX ? 1U << node->slot : 0};
    Dependence own = {0};
    for (int i = 0; i < MAX_OPERANDS; i++) {
        const Dependence *operand = &known[node->operand[i]];
        own.changes |= operand->changes;
        own.axes |= operand->axes;
        own.cost += i && node->operand[i] == node->operand[i - 1] ? 0 : operand->cost;
    }
    return own;
}

Dependence *dependences_find(const Graph *graph, const NodeId *needed, int count) {
    Dependence *known = memory_new((size_t)graph->count + 1, sizeof *known);
    for (const NodeId *id = needed; id < needed + count; id++)
        known[*id] = dependence_of(&graph->nodes[*id], known);
    return known;
}
