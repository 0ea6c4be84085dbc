#include "plan/renumber.h"

#include "plan/dependence.h"
#include "plan/rewrite.h"

#include <stdlib.h>

// Passes every node that a program names through `change`.
static void change_roots(Program *program, RootChange *change, void *context) {
    Arena *arena = &program->arena;
    Routine *routines[] = {&program->tables,     &program->start,        &program->step,
                           &program->sample,     &program->frame,        &program->before_dt,
                           &program->plain_step, &program->before_entry, &program->steady};
    for (size_t i = 0; i < COUNT_OF(routines); i++)
        *routines[i] = rewrite_roots(program, *routines[i], change, context);

    Record *records =
        arena_copy(arena, program->records, (size_t)program->record_count, sizeof *records);
    for (int i = 0; i < program->record_count; i++)
        records[i].routine = rewrite_roots(program, records[i].routine, change, context);
    program->records = records;

    View *views = (View *)program->views; // the copy's own
    for (int i = 0; i < 2 * AXES * program->view_count; i++) {
        Side *side = &views[i / (2 * AXES)].sides[i / 2 % AXES][i % 2];
        side->alpha = change(side->alpha, context);
        side->beta = change(side->beta, context);
    }

    NodeId *clock = arena_copy(arena, program->clock, (size_t)program->clock_count, sizeof *clock);
    for (int i = 0; i < program->clock_count; i++)
        clock[i] = change(clock[i], context);
    program->clock = clock;
    program->ahead =
        rewrite_scalar_stores(program, program->ahead, program->ahead_count, change, context);
    program->dt = change(program->dt, context);

    Injection *injections = arena_copy(arena, program->injections, (size_t)program->injection_count,
                                       sizeof *injections);
    for (int i = 0; i < program->injection_count; i++)
        injections[i].amount = change(injections[i].amount, context);
    program->injections = injections;

    Sampling *samplings =
        arena_copy(arena, program->samplings, (size_t)program->sampling_count, sizeof *samplings);
    for (Sampling *at = samplings; at < samplings + program->sampling_count; at++) {
        NodeId *values = arena_copy(arena, at->values, (size_t)at->count, sizeof *values);
        for (int i = 0; i < at->count; i++)
            values[i] = change(values[i], context);
        at->values = values;
    }
    program->samplings = samplings;

    Series *series =
        arena_copy(arena, program->series, (size_t)program->series_count, sizeof *series);
    for (int i = 0; i < program->series_count; i++)
        series[i].value = change(series[i].value, context);
    program->series = series;

    Condition *expectations = arena_copy(arena, program->expectations,
                                         (size_t)program->expectation_count, sizeof *expectations);
    for (int i = 0; i < program->expectation_count; i++)
        expectations[i].holds = change(expectations[i].holds, context);
    program->expectations = expectations;
    program->until.holds = change(program->until.holds, context);
}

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
    change_roots(program, rewrite_list_root, &roots);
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
    change_roots(program, rewrite_replace_root, copier.numbers);
    graph_free(old);
    program->graph = copier.graph;
    free(copier.numbers);
    free(known);
    free(needed);
    free(roots.nodes);
}
