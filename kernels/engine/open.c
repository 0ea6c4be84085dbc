// Sets an engine up on one back end: block, plan, memory and kernels.
#include "base/ranks.h"
#include "kernels/engine/state.h"
#include "plan/passes.h"

#include <inttypes.h>
#include <stdlib.h>

// Frames get buffers of their own only while this share of the free memory is enough.
static const double comfortable_share = 0.9;

// Ranks that are only planned for will run elsewhere, so just absurd sizes are refused.
static const double imagined_bytes = 0x1p42;

// A table does not pay for fewer steps.
enum { TABLE_STEPS = 4 };

static Status open_device(Engine *engine, const Attempt *attempt, Error *error) {
    const EngineOptions *options = attempt->options;
    const Partition *partition = &engine->partition;
    Setup setup = {.program = engine->program,
                   .notes = attempt->notes,
                   .device = options->device,
                   .threads = options->threads,
                   .plan_only = options->plan_only,
                   .spreads = engine->spreads,
                   .owned = partition->owned,
                   .typical = partition_block(partition, partition->busiest),
                   .cut = partition_cut(partition),
                   .heritage = options->heritage};
    memcpy(setup.reach, partition->reach, sizeof setup.reach);
    Status status = attempt->backend->open(&setup, &engine->device, &engine->device_facts, error);
    if (status == STATUS_OK)
        engine->backend = attempt->backend;
    engine->facts = (EngineFacts){.backend = attempt->backend->name,
                                  .device = engine->device_facts.name,
                                  .owned = partition_block(partition, partition->rank),
                                  .free_bytes = engine->device_facts.free_bytes};
    memcpy(engine->facts.split, partition->counts, sizeof engine->facts.split);
    engine->facts.ranks_are_absent = options->ranks > ranks_count();
    if (engine->facts.ranks_are_absent)
        engine->facts.free_bytes = imagined_bytes;
    engine->facts.gpu = engine->device_facts.host_memory ? -1 : engine->device_facts.number;
    return ranks_agree(status, error);
}

static Status check_fit(const Engine *engine, double bytes, const char *how_much, Error *error) {
    Status status = STATUS_OK;
    if (!engine->partition.idle && bytes > engine->facts.free_bytes) {
        Text text = {0};
        text_printf(&text, "the grid does not fit in memory: it needs %s", how_much);
        text_add_size(&text, bytes);
        text_add(&text, engine->partition.count > 1 ? " a rank, and " : ", and ");
        text_add_size(&text, engine->facts.free_bytes);
        text_printf(&text, " is free on %s. Use a smaller grid%s or more MPI ranks",
                    engine->facts.device,
                    engine->program->precision == TYPE_F64 ? ", float32" : "");
        status = error_at(error, engine->program->size_place, "%s", text_string(&text));
        text_free(&text);
    }
    return ranks_agree(status, error);
}

// Keeps absurd sizes, whose products overflow, away from the planners.
static Status check_state_fits(const Engine *engine, Error *error) {
    const Program *program = engine->program;
    int whole = 0;
    for (int field = 0; field < program->state_count; field++)
        whole += !field_is_packed(program, field);
    double bytes = (double)type_size(program->precision) * (double)greatest(1, whole);
    for (int axis = 0; axis < AXES; axis++)
        bytes *= (double)box_extent(&engine->partition.owned, axis);
    return check_fit(engine, bytes, "at least ", error);
}

// Sets how many buffers there are, and returns their bytes, with those of the records' entries.
static double count_buffers(Engine *engine, const Box *held, bool overlap_frames) {
    const Plan *plan = &engine->plan;
    double bytes = mail_bytes(engine) + extracts_bytes(engine) + multigrid_bytes(engine);
    engine->buffer_count = 0;
    for (int shape = 0; shape < plan->shape_count; shape++) {
        BufferCount count = plan_count_buffers(plan, engine->program, shape);
        engine->shape_counts[shape] = overlap_frames ? count.overlapped : count.plain;
        engine->buffer_count += engine->shape_counts[shape];
        bytes += engine->shape_counts[shape] *
                 engine->backend->buffer_bytes(engine->device, plan->shape_fields[shape], held);
    }
    return bytes;
}

static Status budget_memory(Engine *engine, const Box *held, bool overlap_frames, Error *error) {
    EngineFacts *facts = &engine->facts;
    engine->shape_counts = arena_new(&engine->arena, (size_t)engine->plan.shape_count, sizeof(int));
    double plain = count_buffers(engine, held, false),
           overlapped = count_buffers(engine, held, true);
    uint64_t cramped = overlapped > plain && overlapped > comfortable_share * facts->free_bytes;
    TRY(ranks_maximum(&cramped, 1, error));
    facts->overlap_frames = overlap_frames && !cramped;
    facts->bytes = count_buffers(engine, held, facts->overlap_frames);
    return check_fit(engine, facts->bytes, "", error);
}

// An idle rank has buffers too, but without cells, so that it can follow the same tasks.
static void add_buffers(Engine *engine, int shape, const Box *held) {
    int count = engine->shape_counts[shape];
    void **cells = arena_new(&engine->arena, (size_t)count, sizeof *cells);
    ON_DEVICE(engine, allocate, engine->plan.shape_fields[shape], held, count, cells,
              &engine->layouts[shape]);
    Buffer *buffers = arena_new(&engine->arena, (size_t)count, sizeof *buffers);
    for (int i = count - 1; i >= 0; i--) {
        buffers[i] = (Buffer){cells[i], shape, .next_free = engine->pool.first_free[shape]};
        engine->pool.first_free[shape] = &buffers[i];
    }
}

static void fill_pool(Engine *engine, const Box *held) {
    size_t shapes = (size_t)engine->plan.shape_count, fields = (size_t)engine->program->field_count;
    engine->layouts = arena_new(&engine->arena, shapes, sizeof(Layout));
    engine->pool.first_free = arena_new(&engine->arena, shapes, sizeof(Buffer *));
    for (int shape = 0; shape < engine->plan.shape_count; shape++)
        add_buffers(engine, shape, held);
    engine->fields = arena_new(&engine->arena, fields, sizeof(Buffer *));
    engine->next = arena_new(&engine->arena, fields, sizeof(Buffer *));
    engine->snapshot = arena_new(&engine->arena, fields, sizeof(Buffer *));
    engine->in = arena_new(&engine->arena, fields, sizeof(void *));
    engine->out = arena_new(&engine->arena, fields, sizeof(void *));
}

static Status compile_kernels(Engine *engine, Error *error) {
    ON_DEVICE(engine, enter_phase, PHASE_COMPILE);
    ON_DEVICE(engine, compile, engine->plan.kernels, engine->plan.kernel_count);
    ON_DEVICE(engine, enter_phase, PHASE_IDLE);
    return engine_settle(engine, error);
}

static Status allocate_memory(Engine *engine, const Box *held, Error *error) {
    fill_pool(engine, held);
    scalars_open(engine);
    clock_open(engine);
    samples_open(engine);
    extracts_open(engine);
    mail_open(engine);
    cones_open(engine);
    queues_open(engine);
    multigrid_open(engine);
    return engine_settle(engine, error);
}

// A run with `until` may end at any sample.
static int64_t expected_steps(const Program *program, const EngineOptions *options) {
    if (program->until.holds)
        return 0;
    int64_t most = program->schedule.steps - options->first_step;
    return schedule_ends_by_time(&program->schedule)
               ? least(most, greatest(1, options->likely_steps))
               : most;
}

static Status set_up(Engine *engine, Attempt *attempt, Error *error) {
    const EngineOptions *options = attempt->options;
    const Stage *fill = stopwatch_make_fill(&engine->planned);
    attempt->reached = MILESTONE_DEVICE;
    TRY(open_device(engine, attempt, error));
    attempt->reached = MILESTONE_PLAN;
    TRY(check_state_fits(engine, error));
    engine->steps_to_pay = INFINITY;
    int64_t steps = expected_steps(engine->program, options);
    engine->request = (PlanRequest){
        .supplier = {engine->backend, engine->device, engine->program, options->fuse,
                     &engine->partition, attempt->notes, engine->device_facts.host_memory},
        .tuner = {options->tune, options->plan_only, steps, options->most_seconds,
                  &engine->device_facts, fill, &engine->steps_to_pay, options->heritage},
        .frugal = attempt->frugal,
        .candidate = options->candidate};
    attempt->reached = MILESTONE_KERNELS; // only the tuner's kernels can fail
    TRY(plan_make(&engine->request, &engine->plan, error));
    engine->facts.candidate_count = engine->plan.candidate_count;
    int usual_step = engine->program->period_count > 0 ? ROUTINE_PLAIN_STEP : ROUTINE_STEP;
    engine->facts.depth = sequence_depth(&engine->plan.routines[usual_step]);
    engine->facts.halo_bytes =
        plan_halo_bytes(&engine->plan.routines[usual_step], &engine->request.supplier);
    engine->halos.overlap = options->always_overlap;

    attempt->reached = MILESTONE_BUDGET;
    multigrid_plan(engine);
    Box held = partition_held(&engine->partition, engine->plan.halo);
    TRY(budget_memory(engine, &held, options->overlap_frames, error));
    if (options->plan_only)
        return STATUS_OK;
    attempt->reached = MILESTONE_KERNELS;
    TRY(compile_kernels(engine, error));
    attempt->reached = MILESTONE_MEMORY;
    return allocate_memory(engine, &held, error);
}

// A back end that does not fuse gets the program as it is, so that it can check the others.
static PassOptions choose_passes(const Attempt *attempt) {
    const Schedule *schedule = &attempt->program->schedule;
    bool tabulates = !attempt->no_tables && schedule->steps >= TABLE_STEPS;
    return (PassOptions){.compiles = attempt->backend->plan_fused != NULL,
                         .weigh = tabulates ? attempt->backend->weigh : NULL,
                         .deep = attempt->options->fuse != 1 &&
                                 plan_steps_in_a_row(attempt->program) >= TABLE_STEPS,
                         .fuses = attempt->backend->plan_fused && !attempt->frugal,
                         .whole_fields = attempt->options->whole_fields};
}

Status engine_attempt(Attempt *attempt, Engine **engine, Error *error) {
    *engine = memory_new(1, sizeof **engine);
    PassOptions passes = choose_passes(attempt);
    passes_run(attempt->program, &passes, &(*engine)->planned);
    (*engine)->program = &(*engine)->planned;
    (*engine)->spreads = arena_new(&(*engine)->arena, (size_t)attempt->program->point_set_count,
                                   sizeof(PointSpread));
    attempt->table_count = (*engine)->planned.tables.count;
    (*engine)->partition = attempt->partition;
    Status status = set_up(*engine, attempt, error);
    attempt->buffer_count = (*engine)->buffer_count;
    if (status != STATUS_OK) {
        engine_close(*engine);
        *engine = NULL;
    }
    return status;
}

void engine_close(Engine *engine) {
    if (!engine)
        return;
    if (engine->backend)
        engine->backend->close(engine->device);
    multigrid_close(engine);
    clock_close(&engine->clock);
    evaluator_free(engine->samples.evaluator);
    cones_close(engine);
    queues_close(engine);
    plan_free(&engine->plan);
    program_free(&engine->planned);
    arena_free(&engine->arena);
    free(engine);
}

const EngineFacts *engine_facts(const Engine *engine) {
    return &engine->facts;
}

void engine_describe(const Engine *engine, Text *plan) {
    plan_describe(&engine->plan, &engine->request.supplier, plan);
    multigrid_describe(engine, plan);
    text_printf(plan, "%d buffer%s", engine->buffer_count, engine->buffer_count == 1 ? "" : "s");
    if (engine->buffer_count > engine->shape_counts[0])
        text_printf(plan, ", %d of them packed", engine->buffer_count - engine->shape_counts[0]);
    for (int axis = 0, count = 0; axis < AXES; axis++)
        if (engine->partition.counts[axis] > 1)
            text_printf(plan, ", %s%" PRId64 " deep along %c", count++ ? "" : "with halos ",
                        engine->plan.halo[axis], "xyz"[axis]);
    text_add(plan, "\n");
}

void engine_emit(const Engine *engine, Text *source) {
    if (engine->backend->emit)
        engine->backend->emit(engine->device, engine->plan.kernels, engine->plan.kernel_count,
                              source);
}
