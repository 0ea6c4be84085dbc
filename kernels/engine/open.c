// Sets an engine up on one back end: slab, plan, memory and kernels.
#include "base/ranks.h"
#include "kernels/engine/state.h"

#include <inttypes.h>
#include <stdlib.h>

// Frames get buffers of their own only while this share of the free memory is enough.
static const double comfortable_share = 0.9;

// A table does not pay for fewer steps.
enum { TABLE_STEPS = 4 };

Status engine_settle(Engine *engine, Error *error) {
    if (engine->status != STATUS_OK)
        *error = engine->failure;
    return ranks_agree(engine->status, error);
}

static Status open_device(Engine *engine, const Attempt *attempt, Error *error) {
    const EngineOptions *options = attempt->options;
    Setup setup = {.program = engine->program,
                   .notes = attempt->notes,
                   .device = options->device,
                   .threads = options->threads,
                   .plan_only = options->plan_only,
                   .owned = engine->slab.owned,
                   .split = engine->slab.count > 1};
    Status status = attempt->backend->open(&setup, &engine->device, &engine->device_facts, error);
    if (status == STATUS_OK)
        engine->backend = attempt->backend;
    engine->facts =
        (EngineFacts){.backend = attempt->backend->name,
                      .device = engine->device_facts.name,
                      .owned = engine->slab.idle ? (Box){.end = {0}} : engine->slab.owned,
                      .free_bytes = engine->device_facts.free_bytes};
    return ranks_agree(status, error);
}

static Status check_fit(const Engine *engine, double bytes, const char *how_much, Error *error) {
    Status status = STATUS_OK;
    if (!engine->slab.idle && bytes > engine->facts.free_bytes) {
        Text text = {0};
        text_printf(&text, "the grid does not fit in memory: it needs %s", how_much);
        text_add_size(&text, bytes);
        text_add(&text, ranks_count() > 1 ? " a rank, and " : ", and ");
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
    double bytes = (double)type_size(program->precision) * program->state_count;
    for (int axis = 0; axis < AXES; axis++)
        bytes *= (double)box_extent(&engine->slab.owned, axis);
    return check_fit(engine, bytes, "at least ", error);
}

static Status budget_memory(Engine *engine, const Box *held, bool overlap_frames, Error *error) {
    EngineFacts *facts = &engine->facts;
    BufferCount count = plan_count_buffers(&engine->plan, engine->program);
    double each = engine->backend->buffer_bytes(engine->device, held);
    uint64_t cramped = count.overlapped > count.plain &&
                       each * count.overlapped > comfortable_share * facts->free_bytes;
    TRY(ranks_maximum(&cramped, 1, error));
    facts->overlap_frames = overlap_frames && !cramped;
    engine->buffer_count = facts->overlap_frames ? count.overlapped : count.plain;
    facts->bytes = each * engine->buffer_count;
    return check_fit(engine, facts->bytes, "", error);
}

// An idle rank has buffers too, but without cells, so that it can follow the same tasks.
static void fill_pool(Engine *engine, const Box *held) {
    size_t count = (size_t)engine->buffer_count, fields = (size_t)engine->program->field_count;
    void **cells = arena_new(&engine->arena, count, sizeof *cells);
    ON_DEVICE(engine, allocate, held, engine->buffer_count, cells, &engine->layout);
    Buffer *buffers = arena_new(&engine->arena, count, sizeof *buffers);
    for (size_t i = count; i-- > 0;) {
        buffers[i] = (Buffer){.cells = cells[i], .next_free = engine->pool.first_free};
        engine->pool.first_free = &buffers[i];
    }
    engine->fields = arena_new(&engine->arena, fields, sizeof(Buffer *));
    engine->next = arena_new(&engine->arena, fields, sizeof(Buffer *));
    engine->snapshot = arena_new(&engine->arena, fields, sizeof(Buffer *));
    engine->in = arena_new(&engine->arena, fields, sizeof(void *));
    engine->out = arena_new(&engine->arena, fields, sizeof(void *));
}

static Status compile_kernels(Engine *engine, Error *error) {
    ON_DEVICE(engine, enter_phase, PHASE_COMPILE);
    if (engine_works(engine))
        engine->status = engine->backend->compile(engine->device, &engine->failure);
    ON_DEVICE(engine, enter_phase, PHASE_IDLE);
    return engine_settle(engine, error);
}

static Status allocate_memory(Engine *engine, const Box *held, Error *error) {
    const Program *program = engine->program;
    fill_pool(engine, held);
    engine->scalars = arena_new(&engine->arena, (size_t)program->scalar_count, sizeof(double));
    engine->clock.evaluator = evaluator_new(program, program->clock, program->clock_count);
    engine->clock.rows =
        arena_new(&engine->arena, (size_t)program->clock_count * CLOCK_ROWS, sizeof(double));
    samples_open(engine);
    halo_open(engine);
    return engine_settle(engine, error);
}

static Status set_up(Engine *engine, Attempt *attempt, Error *error) {
    const EngineOptions *options = attempt->options;
    attempt->reached = MILESTONE_DEVICE;
    TRY(open_device(engine, attempt, error));
    attempt->reached = MILESTONE_PLAN;
    TRY(check_state_fits(engine, error));
    engine->request = (PlanRequest){.program = engine->program,
                                    .tables = &engine->tables,
                                    .backend = engine->backend,
                                    .device = engine->device,
                                    .fuse = options->fuse,
                                    .frugal = attempt->frugal,
                                    .halo_limit = engine->slab.halo_limit};
    TRY(plan_make(&engine->request, &engine->plan, error));
    const Block *step = &engine->plan.routines[ROUTINE_STEP];
    engine->facts.depth = step->count == 1 ? step->tasks->depth : 1;

    attempt->reached = MILESTONE_BUDGET;
    Box held = slab_held(&engine->slab, engine->plan.halo);
    TRY(budget_memory(engine, &held, options->overlap_frames, error));
    if (options->plan_only)
        return STATUS_OK;
    attempt->reached = MILESTONE_KERNELS;
    TRY(compile_kernels(engine, error));
    attempt->reached = MILESTONE_MEMORY;
    return allocate_memory(engine, &held, error);
}

static void tabulate(Engine *engine, const Attempt *attempt) {
    const Schedule *schedule = &attempt->program->schedule;
    if (attempt->no_tables || !attempt->backend->weigh || schedule->steps < TABLE_STEPS)
        return;
    bool fused = attempt->options->fuse != 1 && plan_steps_in_a_row(schedule) >= TABLE_STEPS;
    tables_make(attempt->program, attempt->backend, fused, &engine->tables);
    if (engine->tables.count > 0)
        engine->program = &engine->tables.program;
}

Status engine_attempt(Attempt *attempt, Engine **engine, Error *error) {
    *engine = memory_new(1, sizeof **engine);
    (*engine)->program = attempt->program;
    tabulate(*engine, attempt);
    attempt->table_count = (*engine)->tables.count;
    (*engine)->slab = slab_cut(attempt->program, ranks_self(), ranks_count());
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
    evaluator_free(engine->clock.evaluator);
    evaluator_free(engine->samples.evaluator);
    program_free(&engine->tables.program);
    arena_free(&engine->plan.arena);
    arena_free(&engine->arena);
    free(engine);
}

const EngineFacts *engine_facts(const Engine *engine) {
    return &engine->facts;
}

void engine_describe(const Engine *engine, Text *plan) {
    plan_describe(&engine->plan, &engine->request, plan);
    text_printf(plan, "%d buffer%s", engine->buffer_count, engine->buffer_count == 1 ? "" : "s");
    if (engine->slab.count > 1)
        text_printf(plan, " in each of %d slabs, with halos %" PRId64 " deep", engine->slab.count,
                    engine->plan.halo);
    text_add(plan, "\n");
}

void engine_emit(const Engine *engine, Text *source) {
    if (engine->backend->emit)
        engine->backend->emit(engine->device, source);
}
