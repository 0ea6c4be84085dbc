#include "plan/stage.h"

#include <stdlib.h>
#include <string.h>

int store_renamed(const Program *program, const Store *store) {
    const Node *node = &program->graph.nodes[store->value];
    if (node->op != OP_LOAD || node->offset[0] || node->offset[1] || node->offset[2])
        return -1;
    return program->views[node->slot].field;
}

NodeId *stage_roots(const Program *program, const Stage *stage, int *count) {
    *count = stage->kind == STAGE_MAP       ? stage->map.count
             : stage->kind == STAGE_REDUCE  ? stage->reduce.count
             : stage->kind == STAGE_EXTRACT ? stage->extract.count
             : stage->kind == STAGE_SCALARS ? stage->scalars.count
                                            : 1;
    NodeId *roots = memory_new((size_t)*count, sizeof *roots);
    for (int i = 0; i < *count; i++) {
        if (stage->kind == STAGE_REDUCE)
            roots[i] = stage->reduce.reductions[i].value;
        else if (stage->kind == STAGE_EXTRACT)
            roots[i] = stage->extract.values[i];
        else if (stage->kind == STAGE_SCALARS)
            roots[i] = stage->scalars.stores[i].value;
        else if (stage->kind == STAGE_BREAK)
            roots[i] = stage->condition;
        else if (store_renamed(program, &stage->map.stores[i]) < 0)
            roots[i] = stage->map.stores[i].value;
    }
    return roots;
}

NodeId *stage_nodes(const Program *program, const Stage *stage, int *count) {
    NodeId *roots = stage_roots(program, stage, count);
    NodeId *nodes = graph_needed(&program->graph, roots, *count, false, count);
    free(roots);
    return nodes;
}

static bool reductions_are_equal(const Stage *a, const Stage *b) {
    bool equal = a->reduce.count == b->reduce.count && a->reduce.region == b->reduce.region &&
                 a->reduce.region != REGION_CELL;
    for (int i = 0; equal && i < a->reduce.count; i++) {
        const Reduction *one = &a->reduce.reductions[i], *other = &b->reduce.reductions[i];
        equal = one->kind == other->kind && one->value == other->value &&
                one->scalar == other->scalar && one->factor == other->factor &&
                one->divisor == other->divisor;
    }
    return equal;
}

bool stages_are_equal(const Stage *a, const Stage *b) {
    if (a->kind != b->kind)
        return false;
    if (a->kind == STAGE_MAP)
        return a->map.count == b->map.count &&
               memcmp(a->map.stores, b->map.stores, (size_t)a->map.count * sizeof(Store)) == 0;
    if (a->kind == STAGE_SCALARS)
        return a->scalars.count == b->scalars.count &&
               memcmp(a->scalars.stores, b->scalars.stores,
                      (size_t)a->scalars.count * sizeof(ScalarStore)) == 0;
    return a->kind == STAGE_REDUCE && reductions_are_equal(a, b);
}

bool stage_computes(const Program *program, const Stage *stage) {
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
        if (store_renamed(program, &stage->map.stores[i]) < 0)
            return true;
    return stage->kind == STAGE_REDUCE || stage->kind == STAGE_EXTRACT ||
           stage->kind == STAGE_MATMUL || stage->kind == STAGE_SCALARS;
}

bool stage_has_filter(const Program *program, const Stage *stage) {
    int count;
    NodeId *nodes = stage_nodes(program, stage, &count);
    bool found = false;
    for (int i = 0; i < count; i++)
        found |= program->graph.nodes[nodes[i]].op == OP_FILTER;
    free(nodes);
    return found;
}

int stage_filled_field(const Stage *stage) {
    if (stage->kind == STAGE_MATMUL)
        return stage->matmul.field;
    if (stage->kind == STAGE_MULTIGRID)
        return stage->multigrid.output;
    return stage->kind == STAGE_DATA ? stage->data.field : -1;
}

static void visit_routine(const Program *program, const Routine *routine, StageVisitor *visit,
                          void *context) {
    for (int i = 0; i < routine->count; i++) {
        const Stage *stage = &routine->stages[i];
        if (stage->kind == STAGE_REPEAT)
            visit_routine(program, &stage->repeat.body, visit, context);
        else
            visit(program, stage, context);
    }
}

void stages_visit(const Program *program, StageVisitor *visit, void *context) {
    visit_routine(program, &program->tables, visit, context);
    visit_routine(program, &program->start, visit, context);
    visit_routine(program, &program->step, visit, context);
    visit_routine(program, &program->plain_step, visit, context);
    visit_routine(program, &program->before_dt, visit, context);
    visit_routine(program, &program->sample, visit, context);
    visit_routine(program, &program->steady, visit, context);
    visit_routine(program, &program->frame, visit, context);
    for (int i = 0; i < program->record_count; i++)
        visit_routine(program, &program->records[i].routine, visit, context);
    visit_routine(program, &program->before_entry, visit, context);
    for (int i = 0; i < program->hold_count; i++)
        visit_routine(program, &program->holds[i], visit, context);
}
