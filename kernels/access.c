#include "kernels/access.h"

#include "base/numbers.h"

#include <stdlib.h>

int access_renamed(const Program *program, const Store *store) {
    const Node *node = &program->graph.nodes[store->value];
    if (node->op != OP_LOAD || node->offset[0] || node->offset[1] || node->offset[2])
        return -1;
    return program->views[node->slot].field;
}

NodeId *access_roots(const Program *program, const Stage *stage, int *count) {
    *count = stage->kind == STAGE_MAP ? stage->map.count : stage->reduce.count;
    NodeId *roots = memory_new((size_t)*count, sizeof *roots);
    for (int i = 0; i < *count; i++) {
        if (stage->kind == STAGE_REDUCE)
            roots[i] = stage->reduce.reductions[i].value;
        else if (access_renamed(program, &stage->map.stores[i]) < 0)
            roots[i] = stage->map.stores[i].value;
    }
    return roots;
}

static void widen(Access *access, const int reach[AXES]) {
    access->read = true;
    for (int axis = 0; axis < AXES; axis++)
        access->reach[axis] = (int)greatest(access->reach[axis], reach[axis]);
}

// Notes the loads of `roots`, which are evaluated up to `moved` cells away.
static void note_loads(const Program *program, const NodeId *roots, int root_count,
                       const int moved[AXES], Access *accesses) {
    int count;
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &count);
    for (int i = 0; i < count; i++) {
        const Node *node = &program->graph.nodes[needed[i]];
        int reach[AXES];
        for (int axis = 0; axis < AXES; axis++)
            reach[axis] = moved[axis] + abs(node->offset[axis]);
        if (node->op == OP_LOAD)
            widen(&accesses[program->views[node->slot].field], reach);
        if (node->op != OP_FILTER)
            continue;
        const Filter *filter = &program->filters[node->slot];
        for (const Tap *tap = filter->taps; tap < filter->taps + filter->tap_count; tap++)
            for (int axis = 0; axis < AXES; axis++)
                reach[axis] = (int)greatest(reach[axis], moved[axis] + abs(tap->offset[axis]));
        note_loads(program, node->operand, 1, reach, accesses);
    }
    free(needed);
}

Access *access_find(const Program *program, const Stage *stage) {
    Access *accesses = memory_new((size_t)program->field_count, sizeof *accesses);
    if (stage->kind == STAGE_DATA)
        return accesses;
    if (stage->kind == STAGE_MATMUL) {
        const int64_t *size = program->grid.size;
        const int everywhere[AXES] = {(int)least(size[0], INT32_MAX),
                                      (int)least(size[1], INT32_MAX)};
        if (stage->matmul.left.is_field)
            widen(&accesses[stage->matmul.left.index], everywhere);
        if (stage->matmul.right.is_field)
            widen(&accesses[stage->matmul.right.index], everywhere);
        return accesses;
    }
    int count;
    NodeId *roots = access_roots(program, stage, &count);
    note_loads(program, roots, count, (const int[AXES]){0}, accesses);
    free(roots);
    return accesses;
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

void access_visit(const Program *program, StageVisitor *visit, void *context) {
    visit_routine(program, &program->start, visit, context);
    visit_routine(program, &program->step, visit, context);
    visit_routine(program, &program->sample, visit, context);
    visit_routine(program, &program->frame, visit, context);
}
