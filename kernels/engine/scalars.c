// Runs the stages that have no cells. A GPU on its own stores its scalars itself, so that the host
// can stay ahead of it. Elsewhere the host has them anyway.
#include "kernels/engine/state.h"

#include <inttypes.h>
#include <stdlib.h>

static size_t scalar_bytes(const Engine *engine) {
    return (size_t)engine->program->scalar_count * sizeof(double);
}

void scalars_open(Engine *engine) {
    engine->scalars = arena_new(&engine->arena, 1, scalar_bytes(engine));
    void *fetched = NULL;
    if (ranks_count() == 1)
        ON_DEVICE(engine, allocate_host, scalar_bytes(engine) + sizeof(double), &fetched);
    engine->fetched = fetched;
}

void scalars_fetch(Engine *engine) {
    if (ranks_count() > 1 || engine->scalars_are_fetched)
        return;
    engine->scalars_are_fetched = true;
    ON_DEVICE(engine, get_scalars, engine->fetched);
    ON_DEVICE(engine, place_fence, FENCE_SCALARS);
    engine_wait(engine, FENCE_SCALARS);
    if (engine_works(engine))
        memcpy(engine->scalars, engine->fetched, scalar_bytes(engine));
}

static void evaluate(Engine *engine, const Task *task, uint64_t pass, double *results) {
    size_t row = (size_t)clock_find_row(engine, 1) * (size_t)engine->program->clock_count;
    evaluator_run_in_stage(task->evaluator, engine->step, (int64_t)pass, engine->clock.rows + row,
                           engine->scalars, results);
}

void scalars_store(Engine *engine, const Task *task, uint64_t pass) {
    if (task->kernel) {
        const Launch launch = {.depth = 1,
                               .step = engine->step,
                               .pass = (int64_t)pass,
                               .clock_row = clock_find_row(engine, 1)};
        ON_DEVICE(engine, launch, task->kernel, &launch);
        engine->scalars_are_fetched = false;
        return;
    }
    int count = task->stage->scalars.count;
    double *values = memory_new((size_t)count, sizeof *values);
    scalars_fetch(engine);
    evaluate(engine, task, pass, values);
    for (int i = 0; i < count; i++)
        engine->scalars[task->stage->scalars.stores[i].scalar] = values[i];
    ON_DEVICE(engine, set_scalars, engine->scalars);
    free(values);
}

static void halt(Engine *engine, const Failure *failure) {
    Text progress = {0};
    if (failure->iterations >= 0) {
        double count = engine->scalars[failure->iterations];
        text_printf(&progress, ", after %.0f iteration%s with a relative residual of %.2g", count,
                    count == 1 ? "" : "s", fabs(engine->scalars[failure->residual]));
    }
    error_fill(&engine->halt, STATUS_NUMBERS, failure->place, "in step %" PRId64 ", %s%s: %s",
               engine->step + 1, failure->what, text_string(&progress), failure->advice);
    engine->halted = true;
    text_free(&progress);
}

// After a failure, no loop is worth going on with.
bool scalars_break(Engine *engine, const Task *task, uint64_t pass) {
    if (engine->halted)
        return true;
    if (evaluator_reads_scalars(task->evaluator))
        scalars_fetch(engine);
    double holds = 0;
    evaluate(engine, task, pass, &holds);
    if (holds != 0 && task->stage->failure)
        halt(engine, task->stage->failure);
    return holds != 0;
}

Status engine_saved_scalars(Engine *engine, double *values, Error *error) {
    const Program *program = engine->program;
    if (program->saved_count == 0)
        return STATUS_OK;
    scalars_fetch(engine);
    clock_copy_state(engine, engine->clock.scalars, engine->scalars);
    for (int i = 0; i < program->saved_count; i++) {
        double value = engine->scalars[program->saved[i].scalar];
        values[i] = isnan(value) ? partial_nan() : value;
    }
    return engine_settle(engine, error);
}
