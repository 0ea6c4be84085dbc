#include "plan/bounds.h"

#include <math.h>
#include <stdlib.h>

// Every value lies from `low` to `high`, and both are finite. Otherwise it is not known.
typedef struct {
    bool is_known;
    Value low, high;
} Interval;

struct Bounds {
    const Node *nodes;
    NodeId *needed;
    int count;
    Interval *intervals; // by node
};

static const Interval either = {true, {.integer = 0}, {.integer = 1}};

Bounds *bounds_new(const Graph *graph, NodeId condition) {
    Bounds *bounds = memory_new(1, sizeof *bounds);
    bounds->nodes = graph->nodes;
    bounds->needed = graph_needed(graph, &condition, 1, false, &bounds->count);
    bounds->intervals = memory_new((size_t)condition + 1, sizeof *bounds->intervals);
    bounds->intervals[NO_NODE].is_known = true;
    return bounds;
}

void bounds_free(Bounds *bounds) {
    free(bounds->needed);
    free(bounds->intervals);
    free(bounds);
}

static bool is_less(Type type, Value a, Value b) {
    return type_is_real(type) ? a.real < b.real : a.integer < b.integer;
}

static bool has_zero(Type type, Interval interval) {
    return !is_less(type, (Value){0}, interval.low) && !is_less(type, interval.high, (Value){0});
}

// For an operation that is monotonic in each operand. Rounding keeps it so, and thus its extremes
// lie at the corners.
static Interval from_corners(const Node *node, Type operand_type, const Interval *operands) {
    Interval result = {true, {0}, {0}};
    for (int corner = 0; corner < 1 << MAX_OPERANDS; corner++) {
        Value at[MAX_OPERANDS];
        for (int k = 0; k < MAX_OPERANDS; k++)
            at[k] = corner >> k & 1 ? operands[k].high : operands[k].low;
        Value value = node_apply(node, operand_type, at);
        result.is_known &= !type_is_real(node->type) || isfinite(value.real);
        if (corner == 0 || is_less(node->type, value, result.low))
            result.low = value;
        if (corner == 0 || is_less(node->type, result.high, value))
            result.high = value;
    }
    return result;
}

static Interval of_operation(const Node *node, Type type, const Interval *operands) {
    Interval result = {0};
    switch (node->op) {
    case OP_EQUAL:
    case OP_NOT_EQUAL:
        if (is_less(type, operands[0].high, operands[1].low) ||
            is_less(type, operands[1].high, operands[0].low))
            result = from_corners(node, type, operands);
        return result;
    case OP_ABS:
        result = from_corners(node, type, operands);
        result.low = has_zero(type, operands[0]) ? (Value){0} : result.low;
        return result;
    case OP_DIVIDE:
        return has_zero(type, operands[1]) ? result : from_corners(node, type, operands);
    case OP_CAST:
    case OP_SELECT:
    case OP_NOT:
    case OP_AND:
    case OP_OR:
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_NEGATE:
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_MIN:
    case OP_MAX:
    case OP_FMA:
    case OP_SQRT:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_SIGN: return from_corners(node, type, operands);
    default: return result;
    }
}

static Interval of_node(const Bounds *bounds, const Node *node, int64_t begin, int64_t end) {
    if (node->op == OP_INDEX)
        return (Interval){true, {.integer = begin}, {.integer = end - 1}};
    if (node->op == OP_CONSTANT && type_is_real(node->type))
        return (Interval){isfinite(node->real), {.real = node->real}, {.real = node->real}};
    if (node->op == OP_CONSTANT)
        return (Interval){true, {.integer = node->integer}, {.integer = node->integer}};
    Interval operands[MAX_OPERANDS];
    for (int k = 0; k < MAX_OPERANDS; k++) {
        operands[k] = bounds->intervals[node->operand[k]];
        if (!operands[k].is_known)
            return operands[k];
    }
    return of_operation(node, bounds->nodes[node->operand[0]].type, operands);
}

bool bounds_settle(Bounds *bounds, int64_t begin, int64_t end, bool *holds) {
    Interval last = either;
    for (const NodeId *id = bounds->needed; id < bounds->needed + bounds->count; id++) {
        const Node *node = &bounds->nodes[*id];
        last = of_node(bounds, node, begin, end);
        bounds->intervals[*id] = last = !last.is_known && node->type == TYPE_BOOL ? either : last;
    }
    *holds = last.low.integer != 0;
    return last.low.integer == last.high.integer;
}
