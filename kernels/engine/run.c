// Runs tasks: hands buffers from field to field, and launches kernels on them.
#include "base/numbers.h"
#include "base/ranks.h"
#include "kernels/engine/state.h"
#include "kernels/reduction.h"

#include <stdlib.h>

static void keep_only(Engine *engine, const bool *kept) {
    for (int field = 0; field < engine->program->field_count; field++)
        if (!kept[field])
            pool_drop(&engine->pool, &engine->fields[field]);
}

// Gives each field its buffer for after the task, in `next`.
static bool assign_buffers(Engine *engine, const Task *task, int depth) {
    const int *sources = task_sources(task, engine->program, depth);
    bool writes = false;
    for (int field = 0; field < engine->program->field_count; field++) {
        Buffer *own = engine->fields[field], **next = &engine->next[field];
        engine->in[field] = own ? own->cells : NULL;
        engine->out[field] = NULL;
        if (sources[field] >= 0) {
            *next = pool_hold(engine->fields[sources[field]]);
        } else if (sources[field] == SOURCE_WRITTEN) {
            bool reuse = own && own->holders == 1 && task->in_place[field];
            *next = reuse ? pool_hold(own) : pool_take(&engine->pool, engine->plan.shapes[field]);
            engine->out[field] = (*next)->cells;
            writes = true;
        }
    }
    return writes;
}

// An output's halos go stale only now, since one that is written in place may have needed them.
static void adopt_buffers(Engine *engine, const int *sources) {
    for (int field = 0; field < engine->program->field_count; field++) {
        if (sources[field] == SOURCE_WRITTEN)
            engine->next[field]->fresh_halo = (Footprint){0};
        pool_drop(&engine->pool, &engine->fields[field]);
        engine->fields[field] = engine->next[field];
        engine->next[field] = NULL;
    }
}

// Asks every rank until they give one answer. One that does not work accepts any.
static int choose_depth(Engine *engine, const Task *task, int64_t remaining) {
    for (;;) {
        int depth = 0;
        ON_DEVICE(engine, fit, task->kernel, remaining, &depth);
        if (task->depth == 1 && remaining == 1)
            return 1;
        uint64_t extremes[2] = {0}; // the greatest, and the complement of the least
        if (engine_works(engine)) {
            extremes[0] = (uint64_t)depth;
            extremes[1] = ~(uint64_t)depth;
        }
        if (ranks_count() > 1)
            ON_RANKS(engine, ranks_maximum, extremes, 2);
        remaining = least(task->depth, extremes[0] ? (int64_t)~extremes[1] : remaining);
        if (extremes[0] <= (uint64_t)remaining)
            return (int)remaining;
    }
}

static void launch_part(Engine *engine, const Task *task, Launch *launch, Box box) {
    launch->box = box;
    if (box_cells(&box) > 0)
        ON_DEVICE(engine, launch, task->kernel, launch);
}

// The owned cells that read no halo within a rim. They may be none.
static Box find_interior(const Partition *partition, const Task *task, const Footprint *rim) {
    Box owned = partition->owned, held = partition_held(partition, (int64_t[]){1, 1, 1});
    Box inner = owned;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t unit = axis == 0 ? HALO_ALIGNMENT : axis == 1 ? greatest(1, task->rows) : 1;
        if (held.begin[axis] < owned.begin[axis])
            inner.begin[axis] += round_up(-rim->low[axis], unit);
        if (held.end[axis] > owned.end[axis] && rim->high[axis] > 0)
            inner.end[axis] = inner.begin[axis] +
                              (owned.end[axis] - rim->high[axis] - inner.begin[axis]) / unit * unit;
    }
    return box_overlap(inner, &owned);
}

// The cells that need no halo go first, so that the device works while the halos travel.
static void launch_block(Engine *engine, const Task *task, Launch *launch) {
    Footprint rim = halo_begin(engine, task_halos(task, engine->program, launch->depth));
    Box rest = engine->partition.owned, inner = {.end = {0}};
    if (rim.read && engine->halos.overlap && !task_gathers(task))
        inner = find_interior(&engine->partition, task, &rim);
    launch_part(engine, task, launch, inner);
    halo_finish(engine);
    if (box_cells(&inner) == 0) {
        launch_part(engine, task, launch, rest);
        return;
    }
    for (int axis = AXES - 1; axis >= 0; axis--) {
        Box low = rest, high = rest;
        low.end[axis] = rest.begin[axis] = inner.begin[axis];
        high.begin[axis] = rest.end[axis] = inner.end[axis];
        launch_part(engine, task, launch, low);
        launch_part(engine, task, launch, high);
    }
}

// Cones read the inputs, so they go first if the pass overwrites any.
static void launch_with_cones(Engine *engine, const Task *task, Launch *launch, bool writes) {
    bool precedes = !writes;
    for (int field = 0; field < engine->program->field_count; field++)
        precedes |= engine->out[field] && engine->out[field] == engine->in[field];
    if (precedes && (task->cones->reads_halos || !writes)) {
        halo_begin(engine, task_halos(task, engine->program, launch->depth));
        halo_finish(engine);
    }
    if (precedes)
        cones_launch(engine, task->cones, launch, CONES_PRECEDE);
    if (!writes)
        return;
    launch->leads_cones =
        engine->partition.count == 1 && cones_have_work(engine, task->cones, launch->depth);
    launch_block(engine, task, launch);
    cones_launch(engine, task->cones, launch, precedes ? CONES_COMMIT : CONES_FOLLOW);
}

static void reduce_across_ranks(Engine *engine, const Task *task, Launch *launch) {
    const Reduction *reductions = task->stage->reduce.reductions;
    int count = task->stage->reduce.count;
    Partial *partials = launch->partials = memory_new((size_t)count, sizeof *partials);
    uint64_t *keys = memory_new((size_t)count, sizeof *keys);
    launch_block(engine, task, launch);
    for (int i = 0; i < count; i++)
        keys[i] = partials[i].word[0];
    ON_RANKS(engine, ranks_add, (uint64_t *)partials, count * PARTIAL_WORDS);
    ON_RANKS(engine, ranks_maximum, keys, count);
    for (int i = 0; i < count; i++) {
        if (reductions[i].kind != REDUCE_SUM)
            partials[i].word[0] = keys[i];
        engine->scalars[reductions[i].scalar] = reduction_value(&reductions[i], partials[i]);
    }
    ON_DEVICE(engine, set_scalars, engine->scalars);
    free(keys);
    free(partials);
}

static void run_passes(Engine *engine, const Sequence *body, int64_t count, uint64_t outer_pass);

// After a failure no solve is begun, so that the series tell of the one that failed.
static bool is_due(const Engine *engine, const Stage *loop) {
    return !(loop->repeat.title && engine->halted) &&
           (!loop->repeat.period || engine->step % loop->repeat.period == 0) &&
           (!loop->repeat.sets_up || !multigrid_is_ready(engine, loop->repeat.sets_up - 1));
}

// Makes up to `remaining` iterations, and returns how many: 0 for a break that is taken.
static int run_task(Engine *engine, const Task *task, int64_t remaining, uint64_t pass) {
    keep_only(engine, task->needed);
    if (task_is(task, STAGE_REPEAT)) {
        if (is_due(engine, task->stage))
            run_passes(engine, &task->body, task->stage->repeat.count, pass);
        return 1;
    }
    if (task_is(task, STAGE_BREAK))
        return !scalars_break(engine, task, pass);
    if (task_is(task, STAGE_SCALARS)) {
        scalars_store(engine, task, pass);
        return 1;
    }
    int depth = task->sweep ? choose_depth(engine, task, task->depth > 1 ? remaining : 1) : 1;
    bool writes = assign_buffers(engine, task, depth);
    bool counts_steps = task->sweep && task->sweep->counter == SWEEP_STEPS;
    Launch launch = {.in = engine->in,
                     .out = engine->out,
                     .depth = depth,
                     .step = engine->step,
                     .pass = (int64_t)pass,
                     .clock_row = clock_find_row(engine, counts_steps ? depth : 1),
                     .extracted = engine->extracts.target,
                     .wants_subtotals = engine->extracts.wants_subtotals,
                     .spared = remaining > depth ? task->spared : NULL};
    engine->scalars_are_fetched &= !task_is(task, STAGE_REDUCE);
    if (task_is(task, STAGE_MULTIGRID))
        multigrid_run(engine, task->stage);
    else if (task_is(task, STAGE_DATA))
        data_fill(engine, task->stage, engine->out[task->stage->data.field]);
    else if (task_is(task, STAGE_REDUCE) && ranks_count() > 1)
        reduce_across_ranks(engine, task, &launch);
    else if (task->cones)
        launch_with_cones(engine, task, &launch, writes);
    else if (task_gathers(task) || writes)
        launch_block(engine, task, &launch);
    adopt_buffers(engine, task_sources(task, engine->program, depth));
    return depth;
}

// Only a sequence of one fused task makes more than one iteration at a time.
static int run_sequence(Engine *engine, const Sequence *sequence, int64_t remaining,
                        uint64_t pass) {
    int made = 1;
    for (int i = 0; i < sequence->count && made > 0; i++)
        made = run_task(engine, &sequence->tasks[i], remaining, pass);
    keep_only(engine, sequence->live);
    return made;
}

static void run_passes(Engine *engine, const Sequence *body, int64_t count, uint64_t outer_pass) {
    for (int64_t done = 0, made = 1; done < count && made > 0 && engine_goes_on(engine);
         done += made) {
        made =
            run_sequence(engine, body, count - done, outer_pass * (uint64_t)count + (uint64_t)done);
        made = engine->halted ? 0 : made;
    }
}

void run_routine(Engine *engine, int routine) {
    run_sequence(engine, &engine->plan.routines[routine], 1, 0);
}

Status engine_hold_nodes(Engine *engine, int field, Error *error) {
    if (engine->plan.holds[field].count == 0)
        return STATUS_OK;
    run_sequence(engine, &engine->plan.holds[field], 1, 0);
    return engine_settle(engine, error);
}

void run_steps(Engine *engine, const Sequence *step, int64_t steps) {
    int64_t end = engine->step + steps;
    // A step that may be the last must spare no output.
    bool may_halt = engine->program->multigrid_count > 0 && sequence_depth(step) == 1;
    while (step->count > 0 && engine->step < end && !engine->halted && engine_goes_on(engine))
        engine->step += run_sequence(engine, step, may_halt ? 1 : end - engine->step, 0);
    if (!engine->halted)
        engine->step = end;
}

void run_entry(Engine *engine, int sampling) {
    if (engine->program->samplings[sampling].reduces)
        run_routine(engine, ROUTINE_BEFORE_ENTRY);
    for (int field = 0; field < engine->program->field_count; field++) {
        engine->in[field] = engine->fields[field] ? engine->fields[field]->cells : NULL;
        engine->out[field] = NULL;
    }
    cones_take_entry(engine, sampling,
                     &(Launch){engine->in, engine->out, .step = engine->step,
                               .clock_row = clock_find_row(engine, 1)});
}
