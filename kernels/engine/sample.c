// Samples in flight. The device reduces into a ring of slots, and the host works out the series
// when it collects one.
#include "base/ranks.h"
#include "kernels/engine/state.h"

#include <stdlib.h>

void samples_open(Engine *engine) {
    const Program *program = engine->program;
    Samples *samples = &engine->samples;
    NodeId *roots = NULL;
    int count = 0;
    for (int i = 0; i < program->series_count; i++)
        *APPEND(roots, count) = program->series[i].value;
    *APPEND(roots, count) = program->until.holds;
    for (int i = 0; i < program->expectation_count; i++)
        *APPEND(roots, count) = program->expectations[i].holds;
    samples->evaluator = evaluator_new(program, roots, count);
    free(roots);
    samples->results = arena_new(&engine->arena, (size_t)count, sizeof(double));
    samples->previous = arena_new(&engine->arena, (size_t)program->series_count, sizeof(double));
    samples->expectation_holds =
        arena_new(&engine->arena, (size_t)program->expectation_count, sizeof(bool));

    size_t bytes = SAMPLES_IN_FLIGHT * ((size_t)program->scalar_count + 1) * sizeof(double);
    void *slots = NULL;
    if (ranks_count() > 1)
        slots = arena_new(&engine->arena, 1, bytes);
    else
        ON_DEVICE(engine, allocate_host, bytes, &slots);
    samples->slots = slots;
    samples->clock_slots = arena_new(&engine->arena, 1, engine->clock.has_state ? bytes : 0);
}

void engine_set_previous(Engine *engine, const double *series) {
    for (int i = 0; i < engine->program->series_count; i++)
        engine->samples.previous[i] = series ? series[i] : partial_nan();
}

void samples_reset(Engine *engine, const double *last_series) {
    engine->samples.count = 0;
    engine->samples.knows_steady = false;
    engine_set_previous(engine, last_series);
}

static double *find_slot(const Engine *engine, int slot) {
    return engine->samples.slots + (size_t)slot * (size_t)engine->program->scalar_count;
}

static double *find_clock_slot(const Engine *engine, int slot) {
    return engine->samples.clock_slots + (size_t)slot * (size_t)engine->program->scalar_count;
}

static void set_previous(const Engine *engine, double *scalars) {
    const Program *program = engine->program;
    for (int i = 0; i < program->series_count; i++)
        if (program->series[i].previous_scalar >= 0)
            scalars[program->series[i].previous_scalar] = engine->samples.previous[i];
}

Status engine_sample(Engine *engine, Error *error) {
    const Program *program = engine->program;
    Samples *samples = &engine->samples;
    assert(samples->count < (program->sample_reads_previous ? 1 : SAMPLES_IN_FLIGHT));
    int slot = (samples->oldest + samples->count++) % SAMPLES_IN_FLIGHT;
    samples->instants[slot] = engine_now(engine);
    if (engine->clock.has_state)
        clock_copy_state(engine, engine->clock.scalars, find_clock_slot(engine, slot));
    ON_DEVICE(engine, enter_phase, PHASE_REDUCE);
    if (!samples->knows_steady && program->steady.count > 0) {
        run_routine(engine, ROUTINE_STEADY);
        scalars_fetch(engine);
    }
    samples->knows_steady = true;
    if (program->sample_reads_previous) {
        scalars_fetch(engine);
        set_previous(engine, engine->scalars);
        ON_DEVICE(engine, set_scalars, engine->scalars);
    }
    run_routine(engine, ROUTINE_SAMPLE);
    if (ranks_count() > 1) {
        memcpy(find_slot(engine, slot), engine->scalars,
               (size_t)program->scalar_count * sizeof(double));
    } else {
        ON_DEVICE(engine, get_scalars, find_slot(engine, slot));
        ON_DEVICE(engine, place_fence, slot);
    }
    ON_DEVICE(engine, enter_phase, PHASE_IDLE);
    return engine_settle(engine, error);
}

static void evaluate_slot(Engine *engine, int slot) {
    const Program *program = engine->program;
    Samples *samples = &engine->samples;
    const Schedule *schedule = &program->schedule;
    double *results = samples->results;
    Instant at = samples->instants[slot];
    double *scalars = find_slot(engine, slot);
    set_previous(engine, scalars);
    if (engine->clock.has_state)
        clock_copy_state(engine, find_clock_slot(engine, slot), scalars);
    evaluator_run(samples->evaluator, at.step, scalars, results);
    for (int i = 0; i < program->series_count; i++)
        if (isnan(results[i]))
            results[i] = partial_nan();
    for (int i = 0; i < program->expectation_count; i++)
        samples->expectation_holds[i] = results[program->series_count + 1 + i] != 0;
    // A sample at a run's last step may come after a shorter interval, over which little changes.
    bool scheduled = cadence_is_due(schedule, schedule->samples, at);
    if (scheduled)
        memcpy(samples->previous, results, (size_t)program->series_count * sizeof *results);
    samples->collected =
        (Sample){.step = at.step,
                 .time = at.time,
                 .dt = schedule_varies(schedule) ? scalars[SCALAR_HELD_DT] : schedule->dt,
                 .series = results,
                 .until_holds = scheduled && program->until.holds != NO_NODE &&
                                results[program->series_count] != 0,
                 .expectation_holds = samples->expectation_holds};
}

Status engine_collect(Engine *engine, bool wait, const Sample **sample, Error *error) {
    Samples *samples = &engine->samples;
    *sample = NULL;
    bool ready = samples->count > 0;
    if (ready && ranks_count() == 1)
        TRY(engine->backend->check_fence(engine->device, samples->oldest, wait, &ready, error));
    if (ready) {
        evaluate_slot(engine, samples->oldest);
        samples->oldest = (samples->oldest + 1) % SAMPLES_IN_FLIGHT;
        samples->count--;
        *sample = &samples->collected;
    }
    return STATUS_OK;
}
