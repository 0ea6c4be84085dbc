// Starts a run and moves it on.
#include "kernels/engine/state.h"

Status engine_start(Engine *engine, Error *error) {
    engine_resume(engine, 0, NULL);
    run_routine(engine, ROUTINE_START);
    return engine_settle(engine, error);
}

void engine_resume(Engine *engine, int64_t step, const double *last_series) {
    engine->step = step;
    samples_reset(engine, last_series);
    if (engine->program->tables.count > 0)
        run_routine(engine, ROUTINE_TABLES);
}

Status engine_advance(Engine *engine, int64_t steps, Error *error) {
    ON_DEVICE(engine, enter_phase, PHASE_UPDATE);
    run_steps(engine, steps);
    ON_DEVICE(engine, enter_phase, PHASE_IDLE);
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
