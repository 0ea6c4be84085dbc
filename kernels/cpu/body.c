#include "kernels/cpu/body.h"

#include "model/spans.h"
#include "plan/guards.h"

#include <stdlib.h>

typedef struct {
    const Program *program;
    const Loop *loop;
    bool interior;
    Body *body;
    Graph *graph; // its own
    const NodeId *needed;
    NodeId *copies; // of those
    int count;
} Copier;

static NodeId add_truth(Graph *graph, bool holds) {
    return graph_add(graph, (Node){.op = OP_CONSTANT, .type = TYPE_BOOL, .integer = holds});
}

// Adds a node, unless a constant condition makes it one of its operands.
static NodeId add_simplified(Graph *graph, Node node) {
    bool is_logic = node.op == OP_AND || node.op == OP_OR;
    for (int k = 0; k < (is_logic ? 2 : node.op == OP_NOT || node.op == OP_SELECT); k++) {
        const Node *condition = &graph->nodes[node.operand[k]];
        if (condition->op != OP_CONSTANT)
            continue;
        bool holds = condition->integer;
        if (is_logic)
            return node.operand[holds == (node.op == OP_AND) ? !k : k];
        return node.op == OP_NOT ? add_truth(graph, !holds) : node.operand[holds ? 1 : 2];
    }
    return graph_add(graph, node);
}

static NodeId add_logic(Graph *graph, Op op, NodeId a, NodeId b) {
    return add_simplified(graph, (Node){.op = op, .type = TYPE_BOOL, .operand = {a, b}});
}

// Whether the index is below `limit`, given that it lies in `range`.
static NodeId add_below(Graph *graph, int axis, int64_t limit, Spans range) {
    if (limit <= range.begin[0] || limit >= range.end[0])
        return add_truth(graph, limit > range.begin[0]);
    NodeId index = graph_add(graph, (Node){.op = OP_INDEX, .type = TYPE_INT, .slot = axis});
    return add_logic(
        graph, OP_LESS, index,
        graph_add(graph, (Node){.op = OP_CONSTANT, .type = TYPE_INT, .integer = limit}));
}

// Whether a packed field stores the cell.
static NodeId add_is_stored(const Copier *copier, int field) {
    const Program *program = copier->program;
    const Box *interior = &copier->loop->interior;
    Graph *graph = copier->graph;
    NodeId all = add_truth(graph, true);
    for (int axis = 0; axis < AXES; axis++) {
        if (!field_skips(program, field, axis))
            continue;
        const Spans *stored = &program->fields[field].stored[axis];
        int own = loop_axis(&program->grid, axis);
        Spans range = spans_between(0, program->grid.size[axis]);
        if (copier->interior)
            range =
                spans_intersection(range, spans_between(interior->begin[own], interior->end[own]));
        NodeId any = add_truth(graph, false);
        for (int i = 0; i < stored->count; i++) {
            NodeId before = add_below(graph, axis, stored->begin[i], range);
            NodeId past_begin = add_logic(graph, OP_NOT, before, NO_NODE);
            NodeId before_end = add_below(graph, axis, stored->end[i], range);
            any = add_logic(graph, OP_OR, any, add_logic(graph, OP_AND, past_begin, before_end));
        }
        all = add_logic(graph, OP_AND, all, any);
    }
    return all;
}

static int compare_ids(const void *a, const void *b) {
    return *(const NodeId *)a - *(const NodeId *)b;
}

static NodeId copy_of(const Copier *copier, NodeId id) {
    const NodeId *found =
        bsearch(&id, copier->needed, (size_t)copier->count, sizeof id, compare_ids);
    return found ? copier->copies[found - copier->needed] : NO_NODE;
}

static NodeId copy_load(const Copier *copier, Node node) {
    int field = copier->program->views[node.slot].field;
    node.slot = loop_input(copier->loop, node.slot);
    NodeId load = graph_add(copier->graph, node);
    if (!loop_reads_packed(copier->program, copier->loop, node.slot))
        return load;
    NodeId zero = graph_add(copier->graph, (Node){.op = OP_CONSTANT, .type = node.type});
    NodeId stored = add_is_stored(copier, field);
    NodeId value = add_simplified(
        copier->graph, (Node){.op = OP_SELECT, .type = node.type, .operand = {stored, load, zero}});
    if (value != load && value != zero)
        *APPEND(copier->body->masks, copier->body->mask_count) = value;
    return value;
}

static NodeId copy_node(const Copier *copier, NodeId id) {
    const Loop *loop = copier->loop;
    Node node = copier->program->graph.nodes[id];
    if (node.op == OP_LOAD)
        return copy_load(copier, node);
    for (int i = 0; copier->interior && node.type == TYPE_BOOL && i < loop->settled_count; i++)
        if (loop->settled[i].condition == id)
            return add_truth(copier->graph, loop->settled[i].holds);
    for (int k = 0; k < MAX_OPERANDS; k++)
        node.operand[k] = copy_of(copier, node.operand[k]);
    return add_simplified(copier->graph, node);
}

static void add_store(const Copier *copier, int output) {
    Body *body = copier->body;
    const Loop *loop = copier->loop;
    int field = loop_output_field(loop, output);
    NodeId condition = field_is_packed(copier->program, field) ? add_is_stored(copier, field)
                                                               : add_truth(copier->graph, true);
    const Node *node = &copier->graph->nodes[condition];
    if (node->op != OP_CONSTANT || node->integer)
        *APPEND(body->stores, body->store_count) =
            (BodyStore){loop->input_count + output, copy_of(copier, loop->outputs[output]),
                        node->op == OP_CONSTANT ? NO_NODE : condition};
}

Body body_start(const Program *program) {
    Body body = {.program = *program};
    body.program.graph = (Graph){0};
    return body;
}

void body_finish(Body *body) {
    const Graph *graph = &body->program.graph;
    body->traits = traits_find(&body->program);
    for (const BodyStore *store = body->stores; store < body->stores + body->store_count; store++) {
        *APPEND(body->roots, body->root_count) = store->value;
        if (store->condition)
            *APPEND(body->roots, body->root_count) = store->condition;
    }
    NodeId *needed = graph_needed(graph, body->roots, body->root_count, true, &body->size);
    for (const NodeId *id = needed; id < needed + body->size; id++) {
        body->weights +=
            graph->nodes[*id].op == OP_CONSTANT && type_is_real(graph->nodes[*id].type);
        body->draws += body_node_draws(&graph->nodes[*id]);
    }
    free(needed);
}

Body body_new(const Program *program, const Loop *loop, bool interior) {
    Body body = body_start(program);
    Copier copier = {program, loop, interior, &body, .graph = &body.program.graph};
    NodeId *needed =
        graph_needed(&program->graph, loop->outputs, loop->output_count, true, &copier.count);
    copier.needed = needed;
    copier.copies = memory_new((size_t)copier.count, sizeof(NodeId));
    for (int i = 0; i < copier.count; i++)
        copier.copies[i] = copy_node(&copier, needed[i]);
    for (int i = 0; i < loop->output_count; i++)
        add_store(&copier, i);
    free(copier.copies);
    free(needed);
    body_finish(&body);
    return body;
}

NodeId *body_find_guards(const Body *body) {
    NodeId *guards = guards_find(&body->program, body->roots, body->root_count);
    for (const NodeId *mask = body->masks; mask < body->masks + body->mask_count; mask++) {
        const Node *select = &body->program.graph.nodes[*mask];
        if (!guards[*mask])
            guards[select->operand[1]] = select->operand[0];
    }
    return guards;
}

void body_free(Body *body) {
    free(body->masks);
    graph_free(&body->program.graph);
    free(body->stores);
    free(body->traits);
    free(body->roots);
}
