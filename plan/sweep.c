#include "plan/sweep.h"

#include "plan/stage.h"

#include <stdlib.h>
#include <string.h>

// Follows the fields through one iteration.
static void follow_stores(const Program *program, const Sweep *sweep, int *sources, int *before) {
    for (const Stage *stage = sweep->stages; stage < sweep->stages + sweep->stage_count; stage++) {
        memcpy(before, sources, (size_t)program->field_count * sizeof *before);
        for (int i = 0; i < stage->map.count; i++) {
            int renamed = store_renamed(program, &stage->map.stores[i]);
            sources[stage->map.stores[i].field] = renamed < 0 ? SOURCE_WRITTEN : before[renamed];
        }
    }
}

void sweep_sources(const Program *program, const Sweep *sweep, int depth, int *sources) {
    size_t bytes = (size_t)program->field_count * sizeof *sources;
    int *last = memory_new(1, bytes), *scratch = memory_new(1, bytes);
    for (int field = 0; field < program->field_count; field++)
        sources[field] = field;
    for (int iteration = 0; iteration < depth; iteration++) {
        memcpy(last, sources, bytes);
        follow_stores(program, sweep, sources, scratch);
        if (memcmp(last, sources, bytes) == 0)
            break;
    }
    for (int field = 0; field < program->field_count; field++)
        if (!sweep->live[field])
            sources[field] = SOURCE_DROPPED;
    free(scratch);
    free(last);
}

// Turns what is wanted of each field after a stage into what is wanted before it. `read` marks the
// values that something computes with.
static void widen_back(const Program *program, const Stage *stage, Footprint *wanted) {
    const Store *stores = stage->map.stores;
    Footprint region = {.read = true}, *reads = footprints_of_stage(program, stage);
    Footprint *after = memory_new((size_t)stage->map.count, sizeof *after);
    for (int i = 0; i < stage->map.count; i++) {
        after[i] = wanted[stores[i].field];
        wanted[stores[i].field] = (Footprint){0};
        if (store_renamed(program, &stores[i]) < 0)
            footprint_join(&region, &after[i]);
    }
    for (int i = 0; i < stage->map.count; i++)
        if (store_renamed(program, &stores[i]) >= 0)
            footprint_join(&wanted[store_renamed(program, &stores[i])], &after[i]);
    for (int field = 0; field < program->field_count; field++) {
        Footprint cells = footprint_sum(&region, &reads[field]);
        footprint_join(&wanted[field], &cells);
    }
    free(after);
    free(reads);
}

void sweep_widen(const Program *program, const Sweep *sweep, Footprint *footprints) {
    for (int i = sweep->stage_count - 1; i >= 0; i--)
        widen_back(program, &sweep->stages[i], footprints);
}

Footprint *sweep_footprints(const Program *program, const Sweep *sweep, int depth) {
    Footprint *wanted = memory_new((size_t)program->field_count, sizeof *wanted);
    for (int iteration = 0; iteration < depth; iteration++)
        sweep_widen(program, sweep, wanted);
    return wanted;
}

void sweep_reach(const Program *program, const Sweep *sweep, int reach[AXES]) {
    Footprint all = {0}, *inputs = sweep_footprints(program, sweep, 0);
    // A value that reads no field, such as noise, is still computed wherever a later stage reads
    // it.
    for (int i = sweep->stage_count - 1; i >= 0; i--) {
        widen_back(program, &sweep->stages[i], inputs);
        for (int field = 0; field < program->field_count; field++)
            footprint_join(&all, &inputs[field]);
    }
    for (int axis = 0; axis < AXES; axis++)
        reach[axis] = footprint_reach(&all, axis);
    free(inputs);
}

double sweep_passes_each(const Sweep *sweep, int depth) {
    int64_t whole = sweep->iterations / depth, left = sweep->iterations % depth;
    double last = left ? 0.6 + 0.4 * (double)left / depth : 0;
    return ((double)whole + last) / (double)sweep->iterations;
}

// A loop may not run at all, and a break skips the rest of it.
static void repeat_step_back(const Program *program, const Stage *repeat, bool *live) {
    size_t bytes = (size_t)program->field_count * sizeof *live;
    bool *after = memcpy(memory_new(1, bytes), live, bytes);
    if (repeat->repeat.count > 0)
        stages_step_back(program, repeat->repeat.body.stages, repeat->repeat.body.count, live);
    for (int field = 0; repeat->repeat.period && field < program->field_count; field++)
        live[field] |= after[field];
    free(after);
}

void stages_step_back(const Program *program, const Stage *stages, int count, bool *live) {
    size_t bytes = (size_t)program->field_count * sizeof *live;
    bool *after = memcpy(memory_new(1, bytes), live, bytes);
    for (int at = count - 1; at >= 0; at--) {
        const Stage *stage = &stages[at];
        if (stage->kind == STAGE_REPEAT) {
            repeat_step_back(program, stage, live);
            continue;
        }
        for (int field = 0; stage->kind == STAGE_BREAK && field < program->field_count; field++)
            live[field] |= after[field];
        int store_count = stage->kind == STAGE_MAP ? stage->map.count : 0;
        if (stage_filled_field(stage) >= 0)
            live[stage_filled_field(stage)] = false;
        for (int i = 0; i < store_count; i++)
            live[stage->map.stores[i].field] = false;
        for (int i = 0; i < store_count; i++)
            if (store_renamed(program, &stage->map.stores[i]) >= 0)
                live[store_renamed(program, &stage->map.stores[i])] = true;
        Footprint *reads = footprints_of_stage(program, stage);
        for (int field = 0; field < program->field_count; field++)
            live[field] |= reads[field].read;
        free(reads);
    }
    free(after);
}
