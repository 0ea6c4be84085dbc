#include "model/lower/stages.h"

#include <stdlib.h>

// A kernel holds each reduction of its stage in registers. This many keeps the three standard
// reductions of a field together.
enum { MOST_REDUCTIONS = 12 };

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_groups(const Pending *a, const Pending *b) {
    if (a->depth != b->depth)
        return compare(a->depth, b->depth);
    return a->region != b->region ? compare(a->region, b->region) : compare(a->cell, b->cell);
}

static int by_group(const void *first, const void *second) {
    const Pending *a = first, *b = second;
    int order = compare_groups(a, b);
    return order ? order : compare(a->reduction.scalar, b->reduction.scalar);
}

static Stage reduce_stage(Program *program, const Pending *pending, int count) {
    Reduction *reductions = arena_new(&program->arena, (size_t)count, sizeof *reductions);
    for (int i = 0; i < count; i++)
        reductions[i] = pending[i].reduction;
    Stage stage = {.kind = STAGE_REDUCE, .reduce = {reductions, count, pending->region, {0}}};
    cell_locate(program->grid.size, pending->cell, stage.reduce.cell);
    return stage;
}

void stages_add_reductions(Lowering *lowering, Stages *stages, Pending *pending, int count) {
    if (count > 0)
        qsort(pending, (size_t)count, sizeof *pending, by_group);
    for (int begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && end - begin < MOST_REDUCTIONS &&
               compare_groups(&pending[begin], &pending[end]) == 0)
            end++;
        stages_add(stages, reduce_stage(lowering->program, pending + begin, end - begin));
    }
}

Routine stages_finish(Lowering *lowering, Stages *stages) {
    Routine routine = {
        arena_copy(&lowering->program->arena, stages->items, (size_t)stages->count, sizeof(Stage)),
        stages->count};
    free(stages->items);
    *stages = (Stages){0};
    return routine;
}

bool stages_nodes_are_exact(const Graph *graph, const NodeId *roots, int count) {
    bool exact = true;
    NodeId *needed = graph_needed(graph, roots, count, true, &count);
    for (int i = 0; i < count; i++)
        exact &= graph->nodes[needed[i]].op < OP_EXP && graph->nodes[needed[i]].op != OP_NORMAL;
    free(needed);
    return exact;
}

bool stages_are_exact(const Graph *graph, Routine routine) {
    NodeId *roots = NULL;
    int count = 0;
    bool exact = true;
    for (const Stage *stage = routine.stages; stage < routine.stages + routine.count; stage++) {
        for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
            *APPEND(roots, count) = stage->map.stores[i].value;
        for (int i = 0; stage->kind == STAGE_REDUCE && i < stage->reduce.count; i++)
            *APPEND(roots, count) = stage->reduce.reductions[i].value;
        if (stage->kind == STAGE_REPEAT)
            exact &= stages_are_exact(graph, stage->repeat.body);
    }
    exact &= stages_nodes_are_exact(graph, roots, count);
    free(roots);
    return exact;
}
