#include "kernels/cuda/stream/flow.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

void flow_free(Flow *flow) {
    graph_free(&flow->graph);
    free(flow->facts);
    free(flow->stage_ends);
    *flow = (Flow){0};
}

static NodeId add(Flow *flow, Node node, FlowFacts facts) {
    NodeId id = graph_add(&flow->graph, node);
    if (!facts.leader)
        facts.leader = id;
    while (flow->fact_count <= id)
        *APPEND(flow->facts, flow->fact_count) = (FlowFacts){0};
    if (!flow->facts[id].leader)
        flow->facts[id] = facts;
    return id;
}

FlowValue flow_leaf(Flow *flow, Node node, FlowFacts facts) {
    return (FlowValue){add(flow, node, facts), 0};
}

FlowValue flow_integer(Flow *flow, Type type, int64_t value) {
    return flow_leaf(
        flow, (Node){.op = OP_CONSTANT, .type = type, .slot = CONSTANT_LITERAL, .integer = value},
        (FlowFacts){.low = (double)value, .high = (double)value});
}

FlowValue flow_shifted(const Flow *flow, FlowValue value, int shift) {
    if (flow->facts[value.id].varies)
        value.shift += shift;
    return value;
}

static FlowFacts between(double low, double high) {
    return (FlowFacts){.low = low, .high = high};
}

// Doubles hold such bounds exactly; larger ones count as unknown.
static bool is_bounded(const FlowFacts *facts) {
    return fabs(facts->low) < 0x1p52 && fabs(facts->high) < 0x1p52;
}

static FlowFacts bound_test(Op op, const FlowFacts *a, const FlowFacts *b) {
    bool apart = a->high < b->low || b->high < a->low;
    bool same = a->low == b->high && a->high == b->low;
    switch (op) {
    case OP_LESS: return between(a->high < b->low, a->low < b->high);
    case OP_LESS_EQUAL: return between(a->high <= b->low, a->low <= b->high);
    case OP_EQUAL: return between(same, !apart);
    case OP_NOT_EQUAL: return between(apart, !same);
    case OP_NOT: return between(1 - a->high, 1 - a->low);
    case OP_AND: return between(fmin(a->low, b->low), fmin(a->high, b->high));
    case OP_OR: return between(fmax(a->low, b->low), fmax(a->high, b->high));
    default: return between(0, 1);
    }
}

static FlowFacts bound_integer(Op op, const FlowFacts *a, const FlowFacts *b, const FlowFacts *c) {
    switch (op) {
    case OP_CAST: return between(a->low, a->high);
    case OP_SELECT: return between(fmin(b->low, c->low), fmax(b->high, c->high));
    case OP_NEGATE: return between(-a->high, -a->low);
    case OP_ABS: return between(0, fmax(-a->low, a->high));
    case OP_ADD: return between(a->low + b->low, a->high + b->high);
    case OP_SUBTRACT: return between(a->low - b->high, a->high - b->low);
    case OP_MOD: return between(0, b->high - 1);
    case OP_MIN: return between(fmin(a->low, b->low), fmin(a->high, b->high));
    case OP_MAX: return between(fmax(a->low, b->low), fmax(a->high, b->high));
    case OP_MULTIPLY: {
        double p = a->low * b->low, q = a->low * b->high;
        double r = a->high * b->low, s = a->high * b->high;
        return between(fmin(fmin(p, q), fmin(r, s)), fmax(fmax(p, q), fmax(r, s)));
    }
    default: return between(-INFINITY, INFINITY);
    }
}

static FlowFacts bound(const Flow *flow, const Node *node, const FlowValue *operands) {
    const FlowFacts *facts[MAX_OPERANDS];
    bool known = true;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        facts[i] = &flow->facts[operands[i].id];
        known &= !type_is_real(flow->graph.nodes[operands[i].id].type) && is_bounded(facts[i]);
    }
    if (node->type == TYPE_BOOL)
        return known ? bound_test(node->op, facts[0], facts[1]) : between(0, 1);
    return known && node->type == TYPE_INT ? bound_integer(node->op, facts[0], facts[1], facts[2])
                                           : between(-INFINITY, INFINITY);
}

// The operand that a decided bool leaves a node equal to, or -1.
static int find_equal_operand(const Flow *flow, Op op, const FlowValue *operands) {
    const FlowFacts *first = &flow->facts[operands[0].id], *second = &flow->facts[operands[1].id];
    if (op == OP_SELECT && first->low == first->high)
        return first->low > 0 ? 1 : 2;
    if (op == OP_AND || op == OP_OR)
        return first->low == first->high ? 1 : second->low == second->high ? 0 : -1;
    return -1;
}

FlowValue flow_apply(Flow *flow, Node node, const FlowValue operands[MAX_OPERANDS]) {
    FlowFacts facts = bound(flow, &node, operands);
    if (node.type == TYPE_BOOL && facts.low == facts.high)
        return flow_integer(flow, TYPE_BOOL, facts.low > 0);
    int equal = find_equal_operand(flow, node.op, operands);
    if (equal >= 0)
        return operands[equal];
    int shift = INT_MIN;
    for (int i = 0; i < MAX_OPERANDS; i++)
        if (flow->facts[operands[i].id].varies && operands[i].shift > shift)
            shift = operands[i].shift;
    facts.varies = shift > INT_MIN;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        node.operand[i] = operands[i].id;
        node.offset[i] = flow->facts[operands[i].id].varies ? operands[i].shift - shift : 0;
    }
    return (FlowValue){add(flow, node, facts), facts.varies ? shift : 0};
}

NodeId flow_pin(Flow *flow, Node node, FlowValue operand, NodeId leader) {
    node.operand[0] = operand.id;
    node.offset[0] = operand.shift;
    return add(flow, node, (FlowFacts){.varies = true, .leader = leader});
}

int flow_wait(const Flow *flow, NodeId user, int operand) {
    const Node *node = &flow->graph.nodes[user];
    const FlowFacts *source = &flow->facts[node->operand[operand]];
    if (!source->varies || source->is_slice || node->op == FLOW_HALO_ROW)
        return 0;
    return flow->facts[user].lag - source->lag - node->offset[operand];
}

int flow_width(const Flow *flow, NodeId id) {
    const FlowFacts *facts = &flow->facts[id];
    Type type = flow->graph.nodes[id].type;
    bool is_long = type == TYPE_INT && !(facts->low >= -INT_MAX && facts->high <= INT_MAX);
    return type == TYPE_F64 || is_long ? 2 : 1;
}
