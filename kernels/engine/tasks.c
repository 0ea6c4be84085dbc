// Routines are planned from their end, so that each task knows which values are still needed.
#include "kernels/engine/tasks.h"

#include "base/ranks.h"
#include "model/spans.h"
#include "plan/keep.h"
#include "plan/stage.h"

#include <stdlib.h>

// A solve has the same stages in each Runge-Kutta stage, and they share their kernels.
typedef struct {
    const Stage *stage;
    Offer offer;
} Shared;

typedef struct {
    const PlanRequest *request;
    const Program *program;
    Plan *plan;
    size_t field_count;
    bool *renamed; // by field: takes part in a change of name, so its buffer may be shared
    bool *read;    // by field, for tables: some chosen kernel reads it
    bool *sampled; // by field: at points
    Shared *shared;
    int shared_count;
    Status status;
    Error *error;
} Planner;

// How a routine is run.
typedef struct {
    bool fuses;
    SweepCounter counter;
    int64_t iterations; // in a row
    double total;       // in the whole run
    const bool *after;  // by field: whether its value is needed after a break
    bool solves;        // it is part of a solve
} Loop;

// A sequence in the making.
typedef struct {
    Loop loop;
    Task *reversed;
    int count;
    const bool *live; // before the tasks so far
    bool *looping;    // the same, if the sequence is to run again
    const char *refusal;
} Draft;

static void *by_field(Planner *planner, size_t size) {
    return arena_new(&planner->plan->arena, planner->field_count, size);
}

static bool *copy_set(Planner *planner, const bool *set) {
    return arena_copy(&planner->plan->arena, set, planner->field_count, sizeof *set);
}

static ConeJob *add_cones(Planner *planner, const Cones *cones) {
    const Supplier *supplier = &planner->request->supplier;
    Plan *plan = planner->plan;
    ConeJob *job = NULL;
    if (cones_are_needed(cones) && planner->status == STATUS_OK)
        planner->status = cone_job_new(supplier->backend, supplier->device, cones, &plan->arena,
                                       &job, planner->error);
    if (!job)
        return NULL;
    job->next = plan->cone_jobs;
    plan->cone_jobs = job;
    *APPEND(plan->kernels, plan->kernel_count) = job->kernel;
    for (int i = 0; i < cones->sampling_count; i++)
        plan->most_entries = (int)greatest(
            plan->most_entries,
            cones->depth
                ? divide_up(cones->depth, planner->program->samplings[cones->samplings[i]].every)
                : 1);
    return job;
}

// Cones compute each stage as it is written, with all its tables.
static ConeJob *add_sweep_cones(Planner *planner, const Sweep *sweep, int depth,
                                const bool *in_place) {
    const Program *program = planner->program;
    if (program->point_set_count == 0)
        return NULL;
    Cones cones = cones_of_sweep(program, planner->request->supplier.backend->cone_traits, sweep,
                                 depth, &planner->plan->arena);
    ConeJob *job = add_cones(planner, &cones);
    for (int i = 0; job && i < sweep->stage_count; i++) {
        const Stage *stage = &sweep->stages[i];
        stages_step_back(program, stage, 1, planner->read);
        for (int k = 0; k < stage->map.count; k++)
            job->may_precede |= in_place[stage->map.stores[k].field];
    }
    return job;
}

static void note_renames(const Program *program, const Stage *stage, void *context) {
    bool *renamed = context;
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++) {
        const Store *store = &stage->map.stores[i];
        int source = store_renamed(program, store);
        if (source >= 0 && source != store->field)
            renamed[source] = renamed[store->field] = true;
    }
}

static void add_task(Planner *planner, Draft *draft, Task task) {
    const Stage *stages = task.sweep ? task.sweep->stages : task.stage;
    int stage_count = task.sweep ? task.sweep->stage_count : 1;
    bool *needed = copy_set(planner, draft->live), *spared = by_field(planner, sizeof *spared);
    for (size_t field = 0; field < planner->field_count; field++)
        spared[field] = !draft->looping[field];
    stages_step_back(planner->program, stages, stage_count, needed);
    stages_step_back(planner->program, stages, stage_count, draft->looping);
    // An entry may be due between two passes, or be taken from the inputs of one.
    for (size_t field = 0; field < planner->field_count; field++) {
        spared[field] &= !planner->sampled[field];
        needed[field] |= planner->sampled[field] && task.cones && task.cones->cones.sampling_count;
    }
    // A buffer that is passed on under another name must be whole.
    for (size_t field = 0; field < planner->field_count; field++)
        spared[field] &= !planner->renamed[field];
    draft->live = task.needed = needed;
    task.spared = spared;
    Plan *plan = planner->plan;
    bool is_listed = !task.kernel;
    for (int i = 0; draft->loop.solves && i < plan->kernel_count; i++)
        is_listed |= plan->kernels[i] == task.kernel;
    if (!is_listed)
        *APPEND(plan->kernels, plan->kernel_count) = task.kernel;
    *APPEND(draft->reversed, draft->count) = task;
}

// Keeps what a launch of some depth reads along the axes that are cut, and makes room for it.
static void note_halos(Planner *planner, const Footprint *reads, int depth, Footprint *halos) {
    Plan *plan = planner->plan;
    int count = 0;
    for (size_t field = 0; field < planner->field_count; field++) {
        Footprint *halo = &halos[(size_t)(depth - 1) * planner->field_count + field];
        *halo = reads[field];
        for (int axis = 0; axis < AXES; axis++) {
            if (planner->request->supplier.partition->counts[axis] == 1)
                halo->low[axis] = halo->high[axis] = 0;
            plan->halo[axis] = greatest(plan->halo[axis], footprint_reach(halo, axis));
        }
        count += !footprint_is_cell(halo);
    }
    plan->halo_fields = (int)greatest(plan->halo_fields, count);
}

static const Footprint *stage_halos(Planner *planner, const Footprint *reads) {
    if (planner->request->supplier.partition->count == 1)
        return NULL;
    Footprint *halos = by_field(planner, sizeof *halos);
    note_halos(planner, reads, 1, halos);
    return halos;
}

static const Footprint *sweep_halos(Planner *planner, const Sweep *sweep, const ConeJob *job,
                                    int most, const int reach[AXES]) {
    if (planner->request->supplier.partition->count == 1)
        return NULL;
    Footprint *halos = by_field(planner, (size_t)most * sizeof *halos);
    Footprint *reads = sweep_footprints(planner->program, sweep, 0);
    Footprint *sampled = job && job->cones.sampling_count ? cone_job_sampled(&job->cones) : NULL;
    Footprint *all = by_field(planner, sizeof *all);
    for (int depth = 1; depth <= most; depth++) {
        sweep_widen(planner->program, sweep, reads);
        for (size_t field = 0; sampled && field < planner->field_count; field++) {
            footprint_join(&all[field], &reads[field]);
            footprint_join(&all[field], &sampled[field]);
        }
        note_halos(planner, sampled ? all : reads, depth, halos);
        if (sampled)
            sweep_widen(planner->program, sweep, sampled);
    }
    free(sampled);
    free(reads);
    for (int axis = 0; axis < AXES; axis++)
        planner->plan->halo[axis] =
            greatest(planner->plan->halo[axis], (int64_t)most * reach[axis]);
    return halos;
}

// A form's tables are read by its last stage.
static void note_reads(Planner *planner, const Stage *stage, int form) {
    Routine own = stage->kind == STAGE_MAP ? stage_form(stage, form) : (Routine){stage, 1};
    stages_step_back(planner->program, &own.stages[own.count - 1], 1, planner->read);
}

// Unlike a fused kernel, a stage's kernel stores all that it computes.
static int *stage_sources(Planner *planner, const Stage *stage) {
    int *sources = by_field(planner, sizeof *sources);
    bool *all = memset(by_field(planner, sizeof *all), true, planner->field_count);
    Sweep alone = {.stages = stage, .stage_count = stage->kind == STAGE_MAP, .live = all};
    sweep_sources(planner->program, &alone, 1, sources);
    if (stage_filled_field(stage) >= 0)
        sources[stage_filled_field(stage)] = SOURCE_WRITTEN;
    return sources;
}

static void add_stage(Planner *planner, Draft *draft, const Stage *stage, const Offer *offer) {
    const Program *program = planner->program;
    note_reads(planner, stage, 0);
    bool *in_place = by_field(planner, sizeof *in_place);
    Footprint *reads = footprints_of_stage(program, stage);
    for (int field = 0; field < program->field_count; field++) {
        in_place[field] = footprint_is_cell(&reads[field]) && !planner->renamed[field];
        in_place[field] |= offer->writes_in_place;
    }
    const Footprint *halos = stage_halos(planner, reads);
    free(reads);
    Sweep alone = {.stages = stage, .stage_count = stage->kind == STAGE_MAP};
    add_task(planner, draft,
             (Task){.stage = stage,
                    .cones = add_sweep_cones(planner, &alone, 1, in_place),
                    .kernel = stage_computes(program, stage) ? offer->kernel : NULL,
                    .depth = 1,
                    .in_place = in_place,
                    .sources = stage_sources(planner, stage),
                    .halos = halos});
}

static void add_sweep(Planner *planner, Draft *draft, const Sweep *sweep, const Offer *offer) {
    const Program *program = planner->program;
    int farthest[AXES];
    sweep_reach(program, sweep, farthest);
    for (int i = 0; i < sweep->stage_count; i++)
        note_reads(planner, &sweep->stages[i], offer->form);
    Footprint *reads = sweep_footprints(program, sweep, 1);
    bool *in_place = by_field(planner, sizeof *in_place);
    for (int field = 0; field < program->field_count; field++) {
        in_place[field] = !farthest[0] && !farthest[1] && !farthest[2] && !planner->renamed[field];
        in_place[field] |= offer->writes_in_place && offer->depth == 1 &&
                           footprint_is_cell(&reads[field]) && !planner->renamed[field];
    }
    free(reads);
    int *sources = by_field(planner, (size_t)offer->depth * sizeof *sources);
    for (int depth = 1; depth <= offer->depth; depth++)
        sweep_sources(program, sweep, depth, sources + (depth - 1) * planner->field_count);
    ConeJob *cones = add_sweep_cones(planner, sweep, offer->depth, in_place);
    add_task(planner, draft,
             (Task){.sweep = sweep,
                    .cones = cones,
                    .kernel = offer->kernel,
                    .depth = offer->depth,
                    .in_place = in_place,
                    .sources = sources,
                    .halos = sweep_halos(planner, sweep, cones, offer->depth, farthest),
                    .rows = offer->rows});
}

// Forces the candidate that the options name, if it is one of this menu's.
static void force_candidate(Planner *planner, Menu *menu) {
    int count, number = planner->request->candidate - 1 - planner->plan->candidate_count;
    Candidate *candidates = menu_rank(menu, &count);
    planner->plan->candidate_count += count;
    if (number >= 0 && number < count) {
        const Group *forced = &menu->groups.items[candidates[number].group];
        for (Group *other = menu->groups.items; other < menu->groups.items + menu->groups.count;
             other++)
            if (other->begin < forced->end && other->end > forced->begin)
                other->seconds += PROHIBITIVE_SECONDS;
        menu_take(menu, candidates[number], 0);
    }
    free(candidates);
}

static Menu open_menu(Planner *planner, const Draft *draft, const Sweep *run) {
    const PlanRequest *request = planner->request;
    Arena *arena = &planner->plan->arena;
    bool fuses = draft->loop.fuses;
    Menu menu;
    if (fuses && tuner_inherit(&request->tuner, &request->supplier, run, arena, &menu))
        return menu;
    if (fuses && request->tuner.mode != TUNE_OFF && !request->candidate &&
        planner->status == STATUS_OK)
        planner->status = tuner_choose(&request->tuner, &request->supplier, run, draft->loop.total,
                                       arena, &menu, planner->error);
    else
        menu =
            menu_open(&request->supplier, run, fuses, request->candidate ? MOST_OFFERS : 1, arena);
    if (fuses && planner->status == STATUS_OK)
        tuner_bequeath(&request->tuner, &request->supplier, run, &menu);
    return menu;
}

static void add_maps(Planner *planner, Draft *draft, const Sweep *run) {
    const PlanRequest *request = planner->request;
    Arena *arena = &planner->plan->arena;
    bool fuses = draft->loop.fuses;
    Menu menu = open_menu(planner, draft, run);
    if (fuses && request->candidate)
        force_candidate(planner, &menu);
    if (fuses && planner->status == STATUS_OK)
        planner->status = menu_agree(&menu, planner->error);

    int count, *chosen = memory_new((size_t)menu.groups.phase_count, sizeof *chosen);
    groups_choose(&menu.groups, chosen, &count);
    for (int i = 0; i < count; i++) {
        const Group *group = &menu.groups.items[chosen[i]];
        const Offer *offer = menu_offer(&menu, (Candidate){chosen[i], menu.taken[chosen[i]], 0});
        if (group->fused)
            add_sweep(planner, draft, &group->sweep, offer);
        for (int at = group->sweep.stage_count - 1; !group->fused && at >= 0; at--)
            add_stage(planner, draft, &group->sweep.stages[at], offer);
    }
    const Text *why_not = &menu.offers[menu.groups.count - 1].why_not; // of the whole run
    if (why_not->length)
        draft->refusal = arena_string(arena, why_not->bytes, why_not->length);
    free(chosen);
    menu_close(&menu);
}

static const char *obstacle_in(const Routine *routine) {
    for (int i = 0; i < routine->count; i++)
        switch (routine->stages[i].kind) {
        case STAGE_REDUCE: return "a reduction needs the whole grid at each step";
        case STAGE_MATMUL: return "matmul needs the whole grid at each step";
        case STAGE_REPEAT:
            return routine->stages[i].repeat.title
                       ? "a solve needs the whole grid at each step"
                       : "it holds an inner loop, which is planned by itself";
        case STAGE_SCALARS: return "a scalar changes at each step";
        case STAGE_BREAK: return "its condition is tested before each pass";
        default: break;
        }
    return NULL;
}

static const char *why_not_fused(Planner *planner, const Routine *routine, const Draft *draft) {
    if (draft->count == 0 || (draft->count == 1 && draft->reversed->depth > 1))
        return NULL;
    if (!planner->request->supplier.backend->plan_fused)
        return "this back end does not fuse";
    if (planner->request->frugal)
        return "too little memory is free";
    if (planner->request->supplier.fuse == 1)
        return "--fuse is 1";
    if (obstacle_in(routine))
        return obstacle_in(routine);
    const Schedule *schedule = &planner->program->schedule;
    if (draft->loop.counter == SWEEP_STEPS && schedule->dt_reads_state && schedule->dt_every == 1)
        return "dt is worked out at each step; see time.dt_every";
    if (draft->loop.iterations == 1)
        return draft->loop.counter == SWEEP_STEPS
                   ? "a sample, a frame, a record or a checkpoint follows every step"
                   : "it runs once";
    return draft->refusal ? draft->refusal : "a deeper pass would be no faster";
}

static void add_lone_stage(Planner *planner, Draft *draft, const Stage *stage) {
    const Supplier *supplier = &planner->request->supplier;
    Offer offer = {0};
    for (int i = 0; draft->loop.solves && !offer.kernel && i < planner->shared_count; i++)
        offer =
            stages_are_equal(planner->shared[i].stage, stage) ? planner->shared[i].offer : offer;
    if (!offer.kernel && stage->kind != STAGE_DATA && stage->kind != STAGE_MULTIGRID) {
        offer = supplier->backend->plan_stage(supplier->device, stage);
        if (draft->loop.solves)
            *APPEND(planner->shared, planner->shared_count) = (Shared){stage, offer};
    }
    add_stage(planner, draft, stage, &offer);
}

static void add_host_stage(Planner *planner, Draft *draft, const Stage *stage) {
    Plan *plan = planner->plan;
    if (stage->kind == STAGE_BREAK) {
        bool *live = copy_set(planner, draft->live);
        for (size_t field = 0; field < planner->field_count; field++) {
            live[field] |= draft->loop.after[field];
            draft->looping[field] |= draft->loop.after[field];
        }
        draft->live = live;
    }
    int count;
    NodeId *roots = stage_roots(planner->program, stage, &count);
    Evaluator *evaluator = evaluator_new_for_stage(planner->program, roots, count);
    free(roots);
    *APPEND(plan->evaluators, plan->evaluator_count) = evaluator;
    add_task(planner, draft,
             (Task){.stage = stage,
                    .evaluator = evaluator,
                    .depth = 1,
                    .sources = stage_sources(planner, stage)});
}

// With several ranks, every reduction ends on the host.
static bool runs_on_host(const Planner *planner, const Stage *stage) {
    return stage->kind == STAGE_BREAK ||
           (stage->kind == STAGE_SCALARS &&
            (planner->request->tuner.device->host_memory || ranks_count() > 1));
}

static Sequence plan_sequence(Planner *planner, const Routine *routine, Loop loop,
                              const bool *live);

static void add_repeat(Planner *planner, Draft *draft, const Stage *stage) {
    if (stage->repeat.count == 0)
        return;
    // After a pass comes either the next one or what follows the loop.
    bool *live = copy_set(planner, draft->live);
    stages_step_back(planner->program, stage, 1, live);
    for (size_t field = 0; field < planner->field_count; field++)
        live[field] |= draft->live[field];
    Loop loop = {draft->loop.fuses,   SWEEP_PASSES,
                 stage->repeat.count, draft->loop.total * (double)stage->repeat.count,
                 draft->live,         draft->loop.solves || stage->repeat.title};
    add_task(planner, draft,
             (Task){.stage = stage,
                    .depth = 1,
                    .body = plan_sequence(planner, &stage->repeat.body, loop, live)});
}

static Sequence plan_sequence(Planner *planner, const Routine *routine, Loop loop,
                              const bool *live) {
    Draft draft = {.loop = loop, .live = live, .looping = copy_set(planner, live)};
    stages_step_back(planner->program, routine->stages, routine->count, draft.looping);
    for (int end = routine->count, begin; end > 0; end = begin) {
        const Stage *last = &routine->stages[end - 1];
        begin = end - 1;
        bool may_group = last->kind == STAGE_MAP && !loop.solves;
        while (may_group && begin > 0 && routine->stages[begin - 1].kind == STAGE_MAP)
            begin--;
        Sweep run = {routine->stages + begin, end - begin, loop.counter, draft.live,
                     end - begin == routine->count ? loop.iterations : 1};
        if (may_group)
            add_maps(planner, &draft, &run);
        else if (last->kind == STAGE_REPEAT)
            add_repeat(planner, &draft, last);
        else if (runs_on_host(planner, last))
            add_host_stage(planner, &draft, last);
        else
            add_lone_stage(planner, &draft, last);
    }
    Task *tasks = arena_new(&planner->plan->arena, (size_t)draft.count, sizeof *tasks);
    for (int i = 0; i < draft.count; i++)
        tasks[i] = draft.reversed[draft.count - 1 - i];
    Sequence sequence = {tasks, draft.count, live, why_not_fused(planner, routine, &draft)};
    free(draft.reversed);
    return sequence;
}

int64_t plan_steps_in_a_row(const Program *program) {
    const Schedule *schedule = &program->schedule;
    int64_t steps = greatest(1, schedule->steps);
    steps = least(steps, cadence_steps_to_next(schedule->samples, 0));
    steps = least(steps, cadence_steps_to_next(schedule->frames, 0));
    for (int i = 0; i < program->record_count; i++) {
        const Record *record = &program->records[i];
        // One that begins late leaves most passes as they are.
        if (record->routine.count > 0 && record->from <= schedule->steps / 2)
            steps = least(steps, cadence_steps_to_next(record->cadence, 0));
    }
    if (schedule_varies(schedule))
        steps = least(steps, schedule->dt_reads_state ? schedule->dt_every : CLOCK_ROWS);
    return schedule->checkpoint_every > 0 ? least(steps, schedule->checkpoint_every) : steps;
}

// Ranks may choose different forms, but all must hold a table whose halos one of them asks for.
static Status agree_on_reads(Planner *planner) {
    uint64_t *votes = by_field(planner, sizeof *votes);
    for (size_t field = 0; field < planner->field_count; field++)
        votes[field] = planner->read[field];
    TRY(ranks_maximum(votes, (int)planner->field_count, planner->error));
    for (size_t field = 0; field < planner->field_count; field++)
        planner->read[field] = votes[field];
    return STATUS_OK;
}

// Which kernels run is known only once the step is planned.
static Routine find_read_tables(Planner *planner) {
    const Routine *tables = &planner->program->tables;
    Stage *stages = arena_new(&planner->plan->arena, (size_t)tables->count, sizeof *stages);
    int count = 0;
    for (int i = 0; i < tables->count; i++)
        if (planner->read[tables->stages[i].map.stores->field])
            stages[count++] = tables->stages[i];
    return (Routine){stages, count};
}

static bool same_shape(const Program *program, int field, int other) {
    bool same = field_is_packed(program, field) == field_is_packed(program, other);
    for (int axis = 0; same && field_is_packed(program, field) && axis < AXES; axis++)
        same =
            spans_equal(program->fields[field].stored[axis], program->fields[other].stored[axis]);
    return same;
}

static void find_shapes(Planner *planner) {
    const Program *program = planner->program;
    Plan *plan = planner->plan;
    plan->shapes = by_field(planner, sizeof(int));
    plan->shape_fields = arena_new(&plan->arena, planner->field_count + 1, sizeof(int));
    plan->shape_fields[plan->shape_count++] = PLAIN_FIELD;
    for (int field = 0; field < program->field_count; field++) {
        int shape = 0;
        while (shape < plan->shape_count && !same_shape(program, field, plan->shape_fields[shape]))
            shape++;
        if (shape == plan->shape_count)
            plan->shape_fields[plan->shape_count++] = field;
        bool is_unread = program->fields[field].is_table && !planner->read[field];
        plan->shapes[field] = is_unread ? NO_SHAPE : shape;
    }
}

static void plan_steps(Planner *planner, const bool *state) {
    const PlanRequest *request = planner->request;
    const Program *program = planner->program;
    Loop plain = {.fuses = request->supplier.backend->plan_fused && !request->frugal,
                  .counter = SWEEP_STEPS,
                  .iterations = plan_steps_in_a_row(program),
                  .total = (double)request->tuner.steps};
    Loop whole = plain;
    for (int i = 0; i < program->period_count; i++) {
        plain.iterations = least(plain.iterations, program->periods[i] - 1);
        whole.iterations = 1;
        whole.total = plain.total / (double)(plain.iterations + 1);
    }
    Sequence *routines = planner->plan->routines;
    routines[ROUTINE_STEP] = plan_sequence(planner, &program->step, whole, state);
    routines[ROUTINE_PLAIN_STEP] = plan_sequence(planner, &program->plain_step, plain, state);
}

static void plan_entries(Planner *planner) {
    const Program *program = planner->program;
    Plan *plan = planner->plan;
    plan->entry_jobs = arena_new(&plan->arena, (size_t)program->sampling_count, sizeof(ConeJob *));
    planner->sampled = by_field(planner, sizeof(bool));
    for (int i = 0; i < program->sampling_count; i++) {
        cones_mark_sampled(program, &program->samplings[i], planner->sampled);
        Cones cones = cones_of_sampling(program, planner->request->supplier.backend->cone_traits, i,
                                        &plan->arena);
        Footprint *reads = cone_job_sampled(&cones);
        plan->entry_jobs[i] = add_cones(planner, &cones);
        if (plan->entry_jobs[i])
            plan->entry_jobs[i]->halos = stage_halos(planner, reads);
        free(reads);
    }
}

Status plan_make(const PlanRequest *request, Plan *plan, Error *error) {
    const Program *program = request->supplier.program;
    Planner planner = {.request = request,
                       .program = program,
                       .plan = plan,
                       .field_count = (size_t)program->field_count,
                       .error = error};
    planner.renamed = by_field(&planner, sizeof(bool));
    planner.read = by_field(&planner, sizeof(bool));
    stages_visit(program, note_renames, planner.renamed);
    plan_entries(&planner);

    bool *state = by_field(&planner, sizeof(bool));
    for (int field = 0; field < program->field_count; field++)
        state[field] = field < program->state_count || program->fields[field].is_table;
    bool *shown = copy_set(&planner, state);
    for (int i = 0; i < program->output_count; i++)
        shown[program->outputs[i]] = true;
    Loop once = {.iterations = 1};
    plan->routines[ROUTINE_START] = plan_sequence(&planner, &program->start, once, state);
    plan->routines[ROUTINE_BEFORE_DT] = plan_sequence(&planner, &program->before_dt, once, state);
    plan_steps(&planner, state);
    plan->routines[ROUTINE_SAMPLE] = plan_sequence(&planner, &program->sample, once, state);
    plan->routines[ROUTINE_BEFORE_ENTRY] =
        plan_sequence(&planner, &program->before_entry, once, state);
    plan->routines[ROUTINE_STEADY] = plan_sequence(&planner, &program->steady, once, state);
    plan->routines[ROUTINE_FRAME] = plan_sequence(&planner, &program->frame, once, shown);
    for (int i = 0; i < program->record_count; i++)
        plan->routines[ROUTINE_RECORDS + i] =
            plan_sequence(&planner, &program->records[i].routine, once, state);
    plan->holds = arena_new(&plan->arena, (size_t)program->hold_count, sizeof *plan->holds);
    for (int i = 0; i < program->hold_count; i++)
        plan->holds[i] = plan_sequence(&planner, &program->holds[i], once, state);
    if (planner.status == STATUS_OK)
        planner.status = agree_on_reads(&planner);
    find_shapes(&planner);
    Routine tables = find_read_tables(&planner);
    plan->routines[ROUTINE_TABLES] = plan_sequence(&planner, &tables, once, state);
    free(planner.shared);
    return planner.status;
}

void plan_free(Plan *plan) {
    for (int i = 0; i < plan->evaluator_count; i++)
        evaluator_free(plan->evaluators[i]);
    free(plan->evaluators);
    free(plan->kernels);
    arena_free(&plan->arena);
}
