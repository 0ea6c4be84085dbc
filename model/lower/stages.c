#include "model/lower/stages.h"

#include <stdlib.h>

// A kernel holds each reduction of its stage in registers. This many keeps the three standard
// reductions of a field together. Probes have a thread each.
enum { MOST_REDUCTIONS = 12 };

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_groups(const Pending *a, const Pending *b) {
    if (a->depth != b->depth)
        return compare(a->depth, b->depth);
    if (a->region != b->region)
        return compare(a->region, b->region);
    return a->region == REGION_CELL ? compare(a->reduction.value, b->reduction.value) : 0;
}

static int by_group(const void *first, const void *second) {
    const Pending *a = first, *b = second;
    int order = compare_groups(a, b);
    return order ? order : compare(a->reduction.scalar, b->reduction.scalar);
}

static Stage reduce_stage(Program *program, const Pending *pending, int count) {
    Reduction *reductions = arena_new(&program->arena, (size_t)count, sizeof *reductions);
    int64_t(*cells)[AXES] = arena_new(&program->arena, (size_t)count, sizeof *cells);
    for (int i = 0; i < count; i++) {
        reductions[i] = pending[i].reduction;
        cell_locate(program->grid.size, pending[i].cell, cells[i]);
    }
    return (Stage){.kind = STAGE_REDUCE,
                   .reduce = {reductions, count, pending->region, (const int64_t(*)[AXES])cells}};
}

void stages_add_reductions(Lowering *lowering, Stages *stages, Pending *pending, int count) {
    if (count > 0)
        qsort(pending, (size_t)count, sizeof *pending, by_group);
    for (int begin = 0, end = 0; begin < count; begin = end) {
        while (end < count &&
               (end - begin < MOST_REDUCTIONS || pending[begin].region == REGION_CELL) &&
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
