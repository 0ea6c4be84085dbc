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
