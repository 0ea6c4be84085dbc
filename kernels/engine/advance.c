// Starts a run and moves it on.
#include "kernels/engine/state.h"

Status engine_start(Engine *engine, Error *error) {
    double start = engine->program->schedule.start;
    engine_resume(engine, (Instant){0, start}, NULL, NULL);
    run_routine(engine, ROUTINE_START);
    if (engine->program->ahead_count > 0) {
        scalars_fetch(engine);
        clock_reset(engine, start);
    }
    return engine_settle(engine, error);
}

void engine_resume(Engine *engine, Instant at, const double *saved, const double *last_series) {
    const Program *program = engine->program;
    engine->step = at.step;
    memset(engine->scalars, 0, (size_t)program->scalar_count * sizeof(double));
    for (int i = 0; saved && i < program->saved_count; i++)
        engine->scalars[program->saved[i].scalar] = saved[i];
    ON_DEVICE(engine, set_scalars, engine->scalars);
    clock_reset(engine, at.time);
    multigrid_forget(engine);
    samples_reset(engine, last_series);
    extracts_reset(engine);
    queues_reset(engine);
    if (program->tables.count > 0)
        run_routine(engine, ROUTINE_TABLES);
}

Status engine_advance(Engine *engine, int64_t steps, Error *error) {
    engine->halted = false;
    queues_fence(engine);
    ON_DEVICE(engine, enter_phase, PHASE_UPDATE);
    steps_make(engine, steps);
    ON_DEVICE(engine, enter_phase, PHASE_IDLE);
    TRY(engine_settle(engine, error));
    if (!engine->halted)
        return STATUS_OK;
    *error = engine->halt;
    return STATUS_NUMBERS;
}

Status engine_take_entry(Engine *engine, int sampling, Error *error) {
    if (engine->queues[sampling].latest != engine->step)
        run_entry(engine, sampling);
    return engine_settle(engine, error);
}

Status engine_pace(Engine *engine, Error *error) {
    ON_DEVICE(engine, place_fence, FENCE_PACE + (int)(engine->paces % 2));
    if (engine->paces++ > 0)
        engine_wait(engine, FENCE_PACE + (int)(engine->paces % 2));
    return engine_settle(engine, error);
}

Status engine_times(Engine *engine, EngineTimes *times, Error *error) {
    double seconds[PHASE_COUNT] = {0};
    ON_DEVICE(engine, phase_seconds, seconds);
    *times = (EngineTimes){seconds[PHASE_COMPILE], seconds[PHASE_UPDATE], seconds[PHASE_REDUCE]};
    return engine_settle(engine, error);
}
