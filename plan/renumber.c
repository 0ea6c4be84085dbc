#include "plan/renumber.h"

#include "plan/dependence.h"
#include "plan/rewrite.h"

#include <stdlib.h>

typedef struct {
    const Program *program; // with the old graph
    const Dependence *known;
    NodeId *numbers; // by old node
    Graph graph;
} Copier;

// Compilers turn a remainder by a literal into products, and fold the strides of the grid. A
// position often has the same value on two axes, until one of them is changed.
static int kind_of_constant(const Copier *copier, NodeId user, int operand) {
    const Node *nodes = copier->program->graph.nodes, *node = &nodes[user];
    const int64_t *size = copier->program->grid.size, value = nodes[node->operand[operand]].integer;
    bool is_stride = node->op == OP_MULTIPLY && (value == size[0] || value == size[1]);
    if (node->type == TYPE_INT && (is_stride || (node->op == OP_MOD && operand == 1)))
        return CONSTANT_LITERAL;
    // A reciprocal takes fewer instructions and registers than a quotient.
    if (node->op == OP_DIVIDE && operand == 0 && nodes[node->operand[0]].real == 1)
        return CONSTANT_LITERAL;
    if (copier->known[user].changes || nodes[node->operand[operand]].type == TYPE_BOOL)
        return CONSTANT_ARGUMENT;
    return CONSTANT_APART + (int)(copier->known[user].axes * OP_COUNT + node->op);
}

static void copy_node(Copier *copier, NodeId id) {
    const Node *nodes = copier->program->graph.nodes;
    Node node = nodes[id];
    for (int k = 0; k < MAX_OPERANDS && node.operand[k]; k++) {
        Node operand = nodes[node.operand[k]];
        node.operand[k] = copier->numbers[node.operand[k]];
        if (operand.op != OP_CONSTANT)
            continue;
        operand.slot = kind_of_constant(copier, id, k);
        node.operand[k] = graph_add(&copier->graph, operand);
    }
    copier->numbers[id] = graph_add(&copier->graph, node);
}

void renumber_nodes(Program *program) {
    RootList roots = {0};
    rewrite_program(program, rewrite_list_root, &roots);
    Graph *old = &program->graph;
    int count;
    NodeId *needed = graph_needed(old, roots.nodes, roots.count, true, &count);
    Dependence *known = dependences_find(old, needed, count);
    Copier copier = {program, known, .numbers = memory_new((size_t)old->count + 1, sizeof(NodeId))};
    for (int i = 0; i < roots.count; i++)
        if (old->nodes[roots.nodes[i]].op == OP_CONSTANT)
            copy_node(&copier, roots.nodes[i]);
    for (int i = 0; i < count; i++)
        if (old->nodes[needed[i]].op != OP_CONSTANT)
            copy_node(&copier, needed[i]);
    rewrite_program(program, rewrite_replace_root, copier.numbers);
    graph_free(old);
    program->graph = copier.graph;
    free(copier.numbers);
    free(known);
    free(needed);
    free(roots.nodes);
}
