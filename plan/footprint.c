#include "plan/footprint.h"

#include "plan/stage.h"

#include <stdlib.h>

void footprint_add(Footprint *footprint, const int32_t offset[AXES]) {
    footprint->read = true;
    for (int axis = 0; axis < AXES; axis++) {
        footprint->low[axis] = (int)least(footprint->low[axis], offset[axis]);
        footprint->high[axis] = (int)greatest(footprint->high[axis], offset[axis]);
    }
}

void footprint_join(Footprint *footprint, const Footprint *other) {
    if (!other->read)
        return;
    footprint_add(footprint, other->low);
    footprint_add(footprint, other->high);
}

// Long chains of stages stop here, which is past any halo that fits in memory.
static int saturate(int64_t offset) {
    return (int)greatest(-(1 << 30), least(offset, 1 << 30));
}

Footprint footprint_sum(const Footprint *region, const Footprint *each) {
    Footprint sum = {.read = region->read && each->read};
    for (int axis = 0; sum.read && axis < AXES; axis++) {
        sum.low[axis] = saturate((int64_t)region->low[axis] + each->low[axis]);
        sum.high[axis] = saturate((int64_t)region->high[axis] + each->high[axis]);
    }
    return sum;
}

void footprint_fold(Footprint *footprint, const View *view) {
    for (int axis = 0; axis < AXES; axis++) {
        int low = footprint->low[axis], high = footprint->high[axis];
        if (side_folds(&view->sides[axis][0]))
            footprint->high[axis] = (int)greatest(high, -low);
        if (side_folds(&view->sides[axis][1]))
            footprint->low[axis] = (int)least(low, -high);
    }
}

typedef void LoadVisitor(const Program *program, const View *view, Footprint cells, void *context);

// Visits the loads of `roots`, which are evaluated at the offsets of `region`.
static void visit_loads(const Program *program, const NodeId *roots, int root_count,
                        const Footprint *region, LoadVisitor *visit, void *context) {
    int count;
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &count);
    for (int i = 0; i < count; i++) {
        const Node *node = &program->graph.nodes[needed[i]];
        Footprint own = {0};
        if (node->op == OP_LOAD) {
            footprint_add(&own, node->offset);
            visit(program, &program->views[node->slot], footprint_sum(region, &own), context);
        } else if (node->op == OP_FILTER) {
            const Filter *filter = &program->filters[node->slot];
            for (int tap = 0; tap < filter->tap_count; tap++)
                footprint_add(&own, filter->taps[tap].offset);
            own = footprint_sum(region, &own);
            visit(program, NULL, own, context);
            visit_loads(program, node->operand, 1, &own, visit, context);
        }
    }
    free(needed);
}

static void join_all(const Program *program, const View *view, Footprint cells, void *context) {
    (void)program, (void)view;
    footprint_join(context, &cells);
}

Footprint footprint_of_nodes(const Program *program, const NodeId *roots, int count) {
    Footprint all = {0};
    visit_loads(program, roots, count, &(Footprint){.read = true}, join_all, &all);
    return all;
}

static void join_by_field(const Program *program, const View *view, Footprint cells,
                          void *context) {
    (void)program;
    if (!view)
        return;
    footprint_fold(&cells, view);
    footprint_join((Footprint *)context + view->field, &cells);
}

Footprint *footprints_of_stage(const Program *program, const Stage *stage) {
    Footprint *footprints = memory_new((size_t)program->field_count, sizeof *footprints);
    if (stage->kind == STAGE_MATMUL) {
        const int64_t *size = program->grid.size;
        const Footprint everywhere = {
            true, {saturate(-size[0]), saturate(-size[1])}, {saturate(size[0]), saturate(size[1])}};
        if (stage->matmul.left.is_field)
            footprints[stage->matmul.left.index] = everywhere;
        if (stage->matmul.right.is_field)
            footprints[stage->matmul.right.index] = everywhere;
    } else if (stage->kind == STAGE_MULTIGRID) { // which fetches its own halos
        if (stage->multigrid.input >= 0)
            footprints[stage->multigrid.input].read = true;
    } else if (stage->kind != STAGE_DATA) {
        int count;
        NodeId *roots = stage_roots(program, stage, &count);
        visit_loads(program, roots, count, &(Footprint){.read = true}, join_by_field, footprints);
        free(roots);
    }
    return footprints;
}

Footprint footprint_of_stage(const Program *program, const Stage *stage) {
    Footprint all = {0}, *footprints = footprints_of_stage(program, stage);
    for (int field = 0; field < program->field_count; field++)
        footprint_join(&all, &footprints[field]);
    free(footprints);
    return all;
}
