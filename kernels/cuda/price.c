#include "kernels/cuda/price.h"

#include "model/ops.h"

static Price integer_price(const Graph *graph, const Node *node) {
    int64_t divisor = graph->nodes[node->operand[1]].integer;
    if (node->op == OP_MOD && divisor & (divisor - 1))
        return (Price){.instructions = op_cost(OP_MOD, TYPE_INT)};
    return (Price){.instructions = node->op != OP_NEGATE};
}

Price price_of(const Graph *graph, const Node *node) {
    bool is_double = node->type == TYPE_F64;
    if (node->op == OP_CONSTANT)
        return (Price){0};
    if (!type_is_real(node->type))
        return integer_price(graph, node);
    double cost = op_cost(node->op, node->type);
    switch (node->op) {
    case OP_SELECT: return (Price){.instructions = cost};
    case OP_DIVIDE:
    case OP_SQRT: return (Price){cost, cost / 2, is_double ? 6 : 3, 1};
    case OP_MOD: return (Price){cost, cost / 2, cost, 3};
    case OP_UNIFORM: return (Price){cost, 1, 0, 0};
    case OP_NORMAL: return (Price){cost, cost / 4, 0, 1};
    default: return (Price){cost, cost > 1 ? cost / 2 : cost, 0, op_is_transcendental(node->op)};
    }
}
