#include "model/solve/linear.h"

#include "model/lower/views.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

// Either `load` or `weight` is set. Throughout, NO_NODE stands for 0.
typedef struct {
    const Linear *linear;
    LinearLoad *load;
    void *context;
    LinearWeight *weight;
    int axis;
} Derivative;

bool linear_is_load(const Linear *linear, const Node *node) {
    return node->op == OP_LOAD && linear->lowering->views[node->slot].field == linear->field;
}

static NodeId differentiate(const Derivative *derivative, NodeId root);

static double one(const int32_t offset[AXES], int axis) {
    (void)offset, (void)axis;
    return 1;
}

static void find_first_offset(const Linear *linear, NodeId root, int32_t offset[AXES]) {
    const Graph *graph = linear->lowering->typed.graph;
    int count;
    NodeId *needed = graph_needed(graph, &root, 1, true, &count);
    for (int i = count - 1; i >= 0; i--)
        if (linear_is_load(linear, &graph->nodes[needed[i]]))
            memcpy(offset, graph->nodes[needed[i]].offset, AXES * sizeof *offset);
    free(needed);
}

static NodeId through_filter(const Derivative *derivative, Node node) {
    Lowering *lowering = derivative->linear->lowering;
    Typed *typed = &lowering->typed;
    if (derivative->load) {
        node.operand[0] = typed_as(typed, differentiate(derivative, node.operand[0]), node.type);
        return node.operand[0] ? typed_add(typed, node) : NO_NODE;
    }
    NodeId factor =
        differentiate(&(Derivative){derivative->linear, .weight = one}, node.operand[0]);
    const Filter *filter = &lowering->filters[node.slot];
    int32_t first[AXES] = {0};
    find_first_offset(derivative->linear, node.operand[0], first);
    double sum = 0;
    for (const Tap *tap = filter->taps; tap < filter->taps + filter->tap_count; tap++) {
        int32_t offset[AXES];
        for (int axis = 0; axis < AXES; axis++)
            offset[axis] = first[axis] + tap->offset[axis];
        sum += tap->weight * derivative->weight(offset, derivative->axis);
    }
    return factor ? term_scaled((Terms){typed, node.type}, factor, sum) : NO_NODE;
}

// `parts` are the derivatives of the operands, of which some are not 0.
static NodeId through_operation(Terms in, const Node *node, const NodeId parts[MAX_OPERANDS]) {
    NodeId a = parts[0], b = parts[1], c = parts[2], zero = term_number(in, 0);
    NodeId left = a ? a : node->operand[0], right = a ? node->operand[1] : b;
    switch (node->op) {
    case OP_CAST: return typed_as(in.typed, a, in.type);
    case OP_SELECT: return term_choice(in, node->operand[0], b ? b : zero, c ? c : zero);
    case OP_NEGATE: return term_negative(in, a);
    case OP_ADD: return a && b ? term_sum(in, a, b) : a ? a : b;
    case OP_SUBTRACT: return a && b ? term_difference(in, a, b) : a ? a : term_negative(in, b);
    case OP_FMA:
        return !a && !b ? c : c ? term_step(in, c, left, right) : term_product(in, left, right);
    default:
        assert(node->op == OP_MULTIPLY || node->op == OP_DIVIDE); // the equation was checked
        return term_of(in, node->op, left, right);
    }
}

static NodeId of_load(const Derivative *derivative, Node node) {
    if (!linear_is_load(derivative->linear, &node))
        return NO_NODE;
    if (derivative->load)
        return derivative->load(derivative->context, node);
    double weight = derivative->weight(node.offset, derivative->axis);
    return weight != 0 ? typed_number(&derivative->linear->lowering->typed, weight) : NO_NODE;
}

static NodeId differentiate(const Derivative *derivative, NodeId root) {
    Typed *typed = &derivative->linear->lowering->typed;
    int count;
    NodeId *needed = graph_needed(typed->graph, &root, 1, false, &count);
    NodeId *results = memory_new((size_t)count + 1, sizeof *results);
    for (int i = 0; i < count; i++) {
        Node node = typed_node(typed, needed[i]);
        NodeId parts[MAX_OPERANDS] = {0};
        for (int k = 0; k < MAX_OPERANDS && node.op != OP_FILTER; k++)
            parts[k] = results[1 + expression_find(needed, count, node.operand[k])];
        if (node.op == OP_FILTER)
            results[1 + i] = through_filter(derivative, node);
        else if (parts[0] || parts[1] || parts[2])
            results[1 + i] = through_operation((Terms){typed, node.type}, &node, parts);
        else
            results[1 + i] = of_load(derivative, node);
    }
    root = results[count];
    free(results);
    free(needed);
    return root;
}

static NodeId or_zero(const Linear *linear, NodeId id) {
    Lowering *lowering = linear->lowering;
    return id ? id : typed_number(&lowering->typed, 0);
}

NodeId linear_part(const Linear *linear, LinearLoad *load, void *context) {
    return or_zero(linear,
                   differentiate(&(Derivative){linear, load, .context = context}, linear->root));
}

NodeId linear_moment(const Linear *linear, LinearWeight *weight, int axis) {
    return or_zero(
        linear, differentiate(&(Derivative){linear, .weight = weight, .axis = axis}, linear->root));
}
