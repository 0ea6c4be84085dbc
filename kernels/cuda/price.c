#include "kernels/cuda/price.h"

static Price integer_price(const Graph *graph, const Node *node) {
    int64_t divisor = graph->nodes[node->operand[1]].integer;
    if (node->op == OP_MOD && divisor & (divisor - 1))
        return (Price){.instructions = 6};
    return (Price){.instructions = node->op != OP_NEGATE};
}

Price price_of(const Graph *graph, const Node *node) {
    bool is_double = node->type == TYPE_F64;
    if (node->op == OP_CONSTANT)
        return (Price){0};
    if (!type_is_real(node->type))
        return integer_price(graph, node);
    switch (node->op) {
    case OP_NEGATE:
    case OP_ABS: return (Price){0};
    case OP_SELECT: return (Price){.instructions = 1 + is_double};
    case OP_MIN:
    case OP_MAX: return is_double ? (Price){5, 2, 0, 0} : (Price){1, 1, 0, 0};
    case OP_SIGN: return (Price){5, 3, 0, 0};
    case OP_DIVIDE:
    case OP_SQRT: return is_double ? (Price){16, 8, 6, 1} : (Price){10, 5, 3, 1};
    case OP_MOD: return (Price){40, 20, 40, 3};
    case OP_UNIFORM: return (Price){110, 1, 0, 0};
    case OP_NORMAL: return is_double ? (Price){260, 60, 40, 4} : (Price){180, 40, 110, 2};
    case OP_EXP: return is_double ? (Price){40, 16, 15, 1} : (Price){9, 7, 0, 0};
    case OP_SIN:
    case OP_COS:
    case OP_TAN: return is_double ? (Price){40, 16, 14, 2} : (Price){28, 14, 110, 1};
    case OP_POW:
    case OP_ATAN2: return is_double ? (Price){130, 70, 60, 4} : (Price){60, 35, 35, 3};
    default:
        if (node->op < OP_EXP)
            return (Price){1, 1, 0, 0};
        return is_double ? (Price){75, 30, 15, 1} : (Price){22, 16, 0, 0};
    }
}
