#include "plan/renumber.h"

#include "plan/rewrite.h"

#include <stdlib.h>

// Passes every node that a program names through `change`.
static void change_roots(Program *program, RootChange *change, void *context) {
    Arena *arena = &program->arena;
    Routine *routines[] = {&program->tables, &program->start, &program->step, &program->sample,
                           &program->frame};
    for (size_t i = 0; i < COUNT_OF(routines); i++)
        *routines[i] = rewrite_roots(program, *routines[i], change, context);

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

static NodeId copy_node(const Graph *old, NodeId id, NodeId *numbers, Graph *graph) {
    Node node = old->nodes[id];
    for (int k = 0; k < MAX_OPERANDS && node.operand[k]; k++) {
        Node operand = old->nodes[node.operand[k]];
        if (node.op == OP_MOD && node.type == TYPE_INT && k == 1)
            operand.slot = CONSTANT_LITERAL;
        node.operand[k] =
            operand.op == OP_CONSTANT ? graph_add(graph, operand) : numbers[node.operand[k]];
    }
    return numbers[id] = graph_add(graph, node);
}

void renumber_nodes(Program *program) {
    RootList roots = {0};
    change_roots(program, rewrite_list_root, &roots);
    Graph *old = &program->graph, graph = {0};
    NodeId *numbers = memory_new((size_t)old->count + 1, sizeof *numbers);
    for (int i = 0; i < roots.count; i++)
        if (old->nodes[roots.nodes[i]].op == OP_CONSTANT)
            copy_node(old, roots.nodes[i], numbers, &graph);
    int count;
    NodeId *needed = graph_needed(old, roots.nodes, roots.count, true, &count);
    for (int i = 0; i < count; i++)
        if (old->nodes[needed[i]].op != OP_CONSTANT)
            copy_node(old, needed[i], numbers, &graph);
    change_roots(program, rewrite_replace_root, numbers);
    graph_free(old);
    program->graph = graph;
    free(needed);
    free(numbers);
    free(roots.nodes);
}
