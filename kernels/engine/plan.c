// Routines are planned from their end, so that each task knows which values are still needed.
#include "kernels/engine/plan.h"

#include "base/numbers.h"
#include "base/ranks.h"
#include "kernels/access.h"

#include <stdlib.h>

typedef struct {
    PlanRequest request;
    Plan *plan;
    size_t field_count;
    bool *renamed; // by field: takes part in a change of name, so its buffer may be shared
    Status status;
    Error *error;
} Planner;

// How a routine is run.
typedef struct {
    bool fusable;
    SweepCounter counter;
    int64_t iterations;
} Loop;

// A block in the making.
typedef struct {
    Loop loop;
    Task *reversed;
    int count;
    const bool *live; // before the tasks so far
    Text refusal;     // the first
} Draft;

static void *by_field(Planner *planner, size_t size) {
    return arena_new(&planner->plan->arena, planner->field_count, size);
}

static bool *copy_set(Planner *planner, const bool *set) {
    return arena_copy(&planner->plan->arena, set, planner->field_count, sizeof *set);
}

static void note_renames(const Program *program, const Stage *stage, void *context) {
    bool *renamed = context;
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++) {
        const Store *store = &stage->map.stores[i];
        int source = access_renamed(program, store);
        if (source >= 0 && source != store->field)
            renamed[source] = renamed[store->field] = true;
    }
}

// The one field that a matmul or data stage fills, or -1.
static int filled_field(const Stage *stage) {
    if (stage->kind == STAGE_MATMUL)
        return stage->matmul.field;
    return stage->kind == STAGE_DATA ? stage->data.field : -1;
}

// Turns the set of fields that are needed after some stages into the set needed before them.
static void step_back(const Program *program, const Stage *stages, int count, bool *live) {
    for (int at = count - 1; at >= 0; at--) {
        const Stage *stage = &stages[at];
        if (stage->kind == STAGE_REPEAT) {
            if (stage->repeat.count > 0)
                step_back(program, stage->repeat.body.stages, stage->repeat.body.count, live);
            continue;
        }
        int store_count = stage->kind == STAGE_MAP ? stage->map.count : 0;
        if (filled_field(stage) >= 0)
            live[filled_field(stage)] = false;
        for (int i = 0; i < store_count; i++)
            live[stage->map.stores[i].field] = false;
        for (int i = 0; i < store_count; i++)
            if (access_renamed(program, &stage->map.stores[i]) >= 0)
                live[access_renamed(program, &stage->map.stores[i])] = true;
        Access *accesses = access_find(program, stage);
        for (int field = 0; field < program->field_count; field++)
            live[field] |= accesses[field].read;
        free(accesses);
    }
}

static void add_task(Planner *planner, Draft *draft, Task task) {
    const Program *program = planner->request.program;
    bool *needed = copy_set(planner, draft->live);
    if (task.sweep)
        step_back(program, task.sweep->stages, task.sweep->stage_count, needed);
    else
        step_back(program, task.stage, 1, needed);
    draft->live = task.needed = needed;
    Plan *plan = planner->plan;
    int halo_fields = 0;
    for (int field = 0; task.reach && field < program->field_count; field++) {
        plan->halo = greatest(plan->halo, (int64_t)task.depth * task.reach[field]);
        halo_fields += task.reach[field] > 0;
    }
    plan->halo_fields = (int)greatest(plan->halo_fields, halo_fields);
    *APPEND(draft->reversed, draft->count) = task;
}

static bool reach_is_zero(const int reach[AXES]) {
    return !reach[0] && !reach[1] && !reach[2];
}

// Unlike a fused kernel, a stage's kernel stores all that it computes.
static int *stage_sources(Planner *planner, const Stage *stage) {
    int *sources = by_field(planner, sizeof *sources);
    bool *all = memset(by_field(planner, sizeof *all), true, planner->field_count);
    Sweep alone = {.stages = stage, .stage_count = stage->kind == STAGE_MAP, .kept = all};
    sweep_sources(planner->request.program, &alone, 1, sources);
    if (filled_field(stage) >= 0)
        sources[filled_field(stage)] = SOURCE_WRITTEN;
    return sources;
}

static bool computes(const Program *program, const Stage *stage) {
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
        if (access_renamed(program, &stage->map.stores[i]) < 0)
            return true;
    return stage->kind == STAGE_REDUCE || stage->kind == STAGE_MATMUL;
}

static void add_stage(Planner *planner, Draft *draft, const Stage *stage) {
    const PlanRequest *request = &planner->request;
    const Program *program = request->program;
    bool *in_place = by_field(planner, sizeof *in_place);
    int *reach = by_field(planner, sizeof *reach);
    Access *accesses = access_find(program, stage);
    for (int field = 0; field < program->field_count; field++) {
        in_place[field] = reach_is_zero(accesses[field].reach) && !planner->renamed[field];
        reach[field] = accesses[field].reach[grid_slab_axis(&program->grid)];
    }
    free(accesses);
    Task task = {.stage = stage,
                 .depth = 1,
                 .in_place = in_place,
                 .reach = reach,
                 .sources = stage_sources(planner, stage)};
    if (computes(program, stage))
        task.kernel = request->backend->plan_stage(request->device, stage);
    add_task(planner, draft, task);
}

static void add_sweep(Planner *planner, Draft *draft, Task task, const int farthest[AXES]) {
    const Program *program = planner->request.program;
    bool *inputs = by_field(planner, sizeof *inputs);
    step_back(program, task.sweep->stages, task.sweep->stage_count, inputs);
    int *reach = by_field(planner, sizeof *reach);
    bool *in_place = by_field(planner, sizeof *in_place);
    for (int field = 0; field < program->field_count; field++) {
        reach[field] = inputs[field] ? farthest[grid_slab_axis(&program->grid)] : 0;
        in_place[field] = reach_is_zero(farthest) && !planner->renamed[field];
    }
    int *sources = by_field(planner, (size_t)task.depth * sizeof *sources);
    for (int depth = 1; depth <= task.depth; depth++)
        sweep_sources(program, task.sweep, depth, sources + (depth - 1) * planner->field_count);
    task.in_place = in_place;
    task.reach = reach;
    task.sources = sources;
    add_task(planner, draft, task);
}

// The least depth of any rank, where 0 is a refusal.
static int agree_on_depth(Planner *planner, int depth) {
    uint64_t inverse = ~(uint64_t)depth;
    if (planner->status == STATUS_OK)
        planner->status = ranks_maximum(&inverse, 1, planner->error);
    return (int)~inverse;
}

static bool offer_sweep(Planner *planner, Draft *draft, Sweep sweep) {
    const PlanRequest *request = &planner->request;
    const Program *program = request->program;
    int limit =
        (int)least(sweep.iterations, least(request->fuse ? request->fuse : CLOCK_ROWS, CLOCK_ROWS));
    int reach[AXES];
    sweep_reach(program, &sweep, reach);
    int slab_reach = reach[grid_slab_axis(&program->grid)];
    if (slab_reach)
        limit = (int)least(limit, request->halo_limit / slab_reach);
    Text why = {0};
    Task task = {.sweep = arena_copy(&planner->plan->arena, &sweep, 1, sizeof sweep)};
    if (limit > 0)
        task.kernel =
            request->backend->plan_fused(request->device, task.sweep, limit, &task.depth, &why);
    task.depth = agree_on_depth(planner, task.kernel ? task.depth : 0);
    if (task.depth > 0)
        add_sweep(planner, draft, task, reach);
    if (task.depth <= 1 && draft->refusal.length == 0) {
        if (slab_reach && request->halo_limit / slab_reach <= 1)
            text_add(&draft->refusal, "the slabs of the ranks are too thin");
        else
            text_add(&draft->refusal, text_string(&why));
    }
    text_free(&why);
    return task.depth > 0;
}

// Offers map stages as one sweep, then each half of them, and so on down to single stages.
static void add_maps(Planner *planner, Draft *draft, const Stage *stages, int count,
                     int64_t iterations) {
    bool any_computes = false;
    for (int i = 0; i < count; i++)
        any_computes |= computes(planner->request.program, &stages[i]);
    Sweep sweep = {stages, count, draft->loop.counter, draft->live, iterations};
    if (draft->loop.fusable && any_computes && offer_sweep(planner, draft, sweep))
        return;
    if (count == 1) {
        add_stage(planner, draft, stages);
        return;
    }
    add_maps(planner, draft, stages + count / 2, count - count / 2, 1);
    add_maps(planner, draft, stages, count / 2, 1);
}

static const char *obstacle_in(const Routine *routine) {
    for (int i = 0; i < routine->count; i++)
        switch (routine->stages[i].kind) {
        case STAGE_REDUCE: return "a reduction needs the whole grid at each turn";
        case STAGE_MATMUL: return "matmul needs the whole grid at each turn";
        case STAGE_REPEAT: return "it holds a repeat, which is planned by itself";
        default: break;
        }
    return NULL;
}

static const char *why_not_fused(Planner *planner, const Routine *routine, const Draft *draft) {
    if (draft->count == 0 || (draft->count == 1 && draft->reversed->depth > 1))
        return NULL;
    if (!planner->request.backend->plan_fused)
        return "this back end does not fuse";
    if (planner->request.frugal)
        return "too little memory is free";
    if (planner->request.fuse == 1)
        return "--fuse is 1";
    if (obstacle_in(routine))
        return obstacle_in(routine);
    if (draft->loop.iterations == 1)
        return draft->loop.counter == SWEEP_STEPS
                   ? "a sample, a frame or a checkpoint follows every step"
                   : "it runs once";
    if (draft->refusal.length == 0)
        return "a deeper pass would be no faster";
    return arena_string(&planner->plan->arena, draft->refusal.bytes, draft->refusal.length);
}

static Block plan_block(Planner *planner, const Routine *routine, Loop loop, const bool *kept);

static void add_repeat(Planner *planner, Draft *draft, const Stage *stage) {
    if (stage->repeat.count == 0)
        return;
    // After a pass comes either the next one or what follows the loop.
    bool *kept = copy_set(planner, draft->live);
    step_back(planner->request.program, stage, 1, kept);
    for (size_t field = 0; field < planner->field_count; field++)
        kept[field] |= draft->live[field];
    Loop loop = {draft->loop.fusable, SWEEP_PASSES, stage->repeat.count};
    add_task(planner, draft,
             (Task){.stage = stage,
                    .depth = 1,
                    .body = plan_block(planner, &stage->repeat.body, loop, kept)});
}

static Block plan_block(Planner *planner, const Routine *routine, Loop loop, const bool *kept) {
    Draft draft = {.loop = loop, .live = kept};
    for (int end = routine->count, begin; end > 0; end = begin) {
        const Stage *last = &routine->stages[end - 1];
        begin = end - 1;
        while (last->kind == STAGE_MAP && begin > 0 && routine->stages[begin - 1].kind == STAGE_MAP)
            begin--;
        if (last->kind == STAGE_MAP)
            add_maps(planner, &draft, routine->stages + begin, end - begin,
                     end - begin == routine->count ? loop.iterations : 1);
        else if (last->kind == STAGE_REPEAT)
            add_repeat(planner, &draft, last);
        else
            add_stage(planner, &draft, last);
    }
    Task *tasks = arena_new(&planner->plan->arena, (size_t)draft.count, sizeof *tasks);
    for (int i = 0; i < draft.count; i++)
        tasks[i] = draft.reversed[draft.count - 1 - i];
    Block block = {tasks, draft.count, kept, why_not_fused(planner, routine, &draft)};
    free(draft.reversed);
    text_free(&draft.refusal);
    return block;
}

int64_t plan_steps_in_a_row(const Schedule *schedule) {
    int64_t steps = greatest(1, least(schedule->steps, schedule->sample_every));
    if (schedule->frame_every > 0)
        steps = least(steps, schedule->frame_every);
    return schedule->checkpoint_every > 0 ? least(steps, schedule->checkpoint_every) : steps;
}

Status plan_make(const PlanRequest *request, Plan *plan, Error *error) {
    const Program *program = request->program;
    Planner planner = {.request = *request,
                       .plan = plan,
                       .field_count = (size_t)program->field_count,
                       .error = error};
    planner.renamed = by_field(&planner, sizeof(bool));
    access_visit(program, note_renames, planner.renamed);

    bool *state = memset(by_field(&planner, sizeof(bool)), true, (size_t)program->state_count);
    memset(state + program->field_count - request->tables->count, true,
           (size_t)request->tables->count);
    bool *shown = copy_set(&planner, state);
    for (int i = 0; i < program->output_count; i++)
        shown[program->outputs[i]] = true;
    Loop once = {.iterations = 1};
    Loop steps = {request->backend->plan_fused && !request->frugal, SWEEP_STEPS,
                  plan_steps_in_a_row(&program->schedule)};
    plan->routines[ROUTINE_TABLES] = plan_block(&planner, &request->tables->fill, once, state);
    plan->routines[ROUTINE_START] = plan_block(&planner, &program->start, once, state);
    plan->routines[ROUTINE_STEP] = plan_block(&planner, &program->step, steps, state);
    plan->routines[ROUTINE_SAMPLE] = plan_block(&planner, &program->sample, once, state);
    plan->routines[ROUTINE_FRAME] = plan_block(&planner, &program->frame, once, shown);
    return planner.status;
}
