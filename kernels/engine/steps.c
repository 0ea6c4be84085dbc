// Decides how long each step is, and which routine makes it.
//
// The host works out the time of every step before the device makes it. So a varying step costs one
// wait for its reductions, and kernels see it only as more columns of the clock.
#include "base/numbers.h"
#include "kernels/engine/state.h"

#include <inttypes.h>

// A step that would end this share of its length short of a landing is stretched to it.
static const double most_stretch = 1e-9;

static double work_out_dt(Engine *engine, int64_t step) {
    ClockTable *clock = &engine->clock;
    if (engine->program->schedule.dt_reads_state) {
        run_routine(engine, ROUTINE_BEFORE_DT);
        scalars_fetch(engine);
    }
    clock_copy_state(engine, clock->scalars, engine->scalars);
    double dt = 0;
    evaluator_run(clock->dt, step, engine->scalars, &dt);
    return dt;
}

Status engine_foresee(Engine *engine, int64_t *likely_steps, Error *error) {
    const Schedule *schedule = &engine->program->schedule;
    *likely_steps = 0;
    if (!schedule_ends_by_time(schedule) || engine->program->until.holds)
        return STATUS_OK;
    double steps = (schedule->end - engine_now(engine).time) / work_out_dt(engine, engine->step);
    steps = isfinite(steps) ? fmin(steps, (double)schedule->steps) : 0;
    uint64_t pays = steps > engine->steps_to_pay;
    ON_RANKS(engine, ranks_maximum, &pays, 1);
    *likely_steps = pays ? (int64_t)steps : 0;
    return engine_settle(engine, error);
}

// Sets the length and the end of the step `ahead` steps on. Returns false if it cannot be made, or
// not until those before it have been.
static bool choose_step(Engine *engine, int ahead) {
    const Schedule *schedule = &engine->program->schedule;
    ClockTable *clock = &engine->clock;
    int64_t step = engine->step + ahead;
    bool anew = step % schedule->dt_every == 0;
    if (anew && ahead > 0 && schedule->dt_reads_state)
        return false;
    double dt = anew ? work_out_dt(engine, step) : clock->scalars[SCALAR_HELD_DT];
    double time = clock->scalars[SCALAR_TIME], next = time + dt;
    bool is_positive = dt > 0 && isfinite(next);
    if (!is_positive || dt <= 2 * schedule_resolution(schedule, time)) {
        if (ahead == 0)
            ENGINE_HALT(engine, "time.dt is %g at step %" PRId64 " (t = %g), %s",
                        isnan(dt) ? partial_nan() : dt, step, time,
                        is_positive ? "which is too short to move the time on"
                                    : "and must be finite and positive");
        return false;
    }
    if (!(clock->landing > time))
        clock->landing = schedule_next_landing(schedule, time);
    bool lands =
        clock->landing - next <= most_stretch * dt + 2 * schedule_resolution(schedule, next);
    clock->scalars[SCALAR_HELD_DT] = dt;
    clock->scalars[SCALAR_DT] = lands ? clock->landing - time : dt;
    clock->scalars[SCALAR_NEXT_TIME] = lands ? clock->landing : next;
    return true;
}

static void move_state_on(Engine *engine, int64_t step) {
    const Program *program = engine->program;
    ClockTable *clock = &engine->clock;
    evaluator_run(clock->ahead, step, clock->scalars, clock->next);
    for (int i = 0; i < program->ahead_count; i++)
        clock->scalars[program->ahead[i].scalar] = clock->next[i];
    clock->scalars[SCALAR_TIME] = clock->scalars[SCALAR_NEXT_TIME];
}

// Returns how many of `steps` may be made in a row now, in passes of `depth`, and moves the clock's
// state on to their end. `stops` is set if no more should follow. A step that is made on its own
// may halt the run, so the clock does not pass it.
static int64_t run_ahead(Engine *engine, int64_t steps, int depth, bool *stops) {
    ClockTable *clock = &engine->clock;
    if (!clock->has_state)
        return steps;
    bool varies = schedule_varies(&engine->program->schedule);
    steps = least(steps, depth > 1 ? CLOCK_ROWS / depth * depth : 1);
    int count = 0;
    for (; count < steps && !*stops && (!varies || choose_step(engine, count)); count++) {
        clock_fill_row(engine, count);
        move_state_on(engine, engine->step + count);
        *stops = varies && clock->scalars[SCALAR_TIME] == clock->landing;
    }
    clock_hand_over(engine, count);
    return count;
}

// The sequence that makes the current step. Cuts `steps` to as many as it makes in a row.
static const Sequence *find_step(const Engine *engine, int64_t *steps) {
    const Program *program = engine->program;
    bool is_plain = program->period_count > 0;
    for (int i = 0; i < program->period_count; i++) {
        int64_t since = engine->step % program->periods[i];
        *steps = least(*steps, since ? program->periods[i] - since : 1);
        is_plain &= since > 0;
    }
    return &engine->plan.routines[is_plain ? ROUTINE_PLAIN_STEP : ROUTINE_STEP];
}

// Takes the entries of the current step that the passes of a sequence would not, and returns how
// many steps they may make before the next of those.
static int64_t take_entries(Engine *engine, const Sequence *sequence) {
    bool samples = sequence && sequence_depth(sequence) > 1 && sequence->tasks->cones;
    int64_t steps = INT64_MAX;
    for (int i = 0; i < engine->program->sampling_count; i++) {
        if (samples && cones_can_sample(&engine->program->samplings[i]))
            continue;
        if (queue_next_due(engine, i) == engine->step)
            run_entry(engine, i);
        steps = least(steps, queue_next_due(engine, i) - engine->step);
    }
    return steps;
}

void steps_make(Engine *engine, int64_t steps) {
    int64_t end = engine->step + steps;
    bool stops = false;
    while (engine->step < end && !stops && !engine->halted && engine_goes_on(engine)) {
        int64_t count = end - engine->step;
        const Sequence *step = find_step(engine, &count);
        count = least(count, take_entries(engine, step));
        run_steps(engine, step, run_ahead(engine, count, sequence_depth(step), &stops));
    }
    take_entries(engine, NULL);
}
