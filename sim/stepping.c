// Steps a simulation, and takes its samples and records.
#include "base/clock.h"
#include "base/numbers.h"
#include "base/ranks.h"
#include "model/growth.h"
#include "sim/simulation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// A step may be sampled many times, so the engine's own memory of the last sample will not do.
static Status take_sample(cusim_sim *sim, Error *error) {
    engine_set_previous(sim->instance->engine, sim->previous);
    if (sim->now.step == 0)
        sim->monitor.watch = (BlowUpWatch){0};
    return monitor_sample_afresh(&sim->monitor, error);
}

static Status judge(cusim_sim *sim, Error *error) {
    TRY(take_sample(sim, error));
    return monitor_judge(&sim->monitor, error);
}

// The entries of step 0 wait until they are needed, since the caller may set the fields first.
static Status take_first_entries(cusim_sim *sim, Error *error) {
    if (sim->now.step > 0 || sim->journal.track_count == 0)
        return STATUS_OK;
    if (sim->has_entries) // the engine would not take them again
        TRY(simulation_resume(sim, -1, 0, error));
    sim->has_entries = true;
    journal_clear(&sim->journal);
    return records_take(&sim->records, error);
}

// Takes the samples that later ones need: the scheduled ones for previous(), and the first, from
// which growth counts. They wait likewise.
static Status leave_instant(cusim_sim *sim, Error *error) {
    const Program *program = simulation_program(sim);
    const Schedule *schedule = &program->schedule;
    bool is_remembered =
        program_uses_previous(program) && cadence_is_due(schedule, schedule->samples, sim->now);
    if (is_remembered ||
        (sim->now.step == 0 && !schedule->allow_unstable && growth_depends_on_dt(program)))
        TRY(take_sample(sim, error));
    if (is_remembered) {
        size_t count = (size_t)program->series_count;
        sim->previous = memory_resize(sim->previous, count, sizeof(double));
        memcpy(sim->previous, sim->monitor.series, count * sizeof(double));
    }
    return STATUS_OK;
}

// A field that is no longer finite is the likelier cause.
static Status explain_halt(cusim_sim *sim, Error *error) {
    Error halt = *error;
    TRY(judge(sim, error));
    *error = halt;
    return STATUS_NUMBERS;
}

static Status advance(cusim_sim *sim, int64_t steps, Error *error) {
    const Program *program = simulation_program(sim);
    Engine *engine = sim->instance->engine;
    for (int64_t end = sim->now.step + steps; sim->now.step < end;) {
        TRY(leave_instant(sim, error));
        TRY(take_first_entries(sim, error));
        int64_t from = sim->now.step,
                count = least(end - from, records_steps_to_next(&sim->records));
        if (program_uses_previous(program))
            count = least(count, cadence_steps_to_next(program->schedule.samples, sim->now.step));
        Status status = engine_advance(engine, count, error);
        sim->now = engine_now(engine);
        if (status == STATUS_OK || (status == STATUS_NUMBERS && sim->now.step > from))
            TRY(records_take(&sim->records, error));
        if (status == STATUS_NUMBERS)
            return explain_halt(sim, error);
        TRY(status);
    }
    return STATUS_OK;
}

static Status step_briefly(cusim_sim *sim, int64_t *steps, Error *error) {
    int64_t from = sim->now.step, most = simulation_program(sim)->schedule.steps - from;
    if (*steps < 0 || *steps > most)
        return error_set(error, STATUS_INPUT,
                         "cannot make %" PRId64 " steps: the count runs from 0 to 2^53", *steps);
    TRY(simulation_prepare(sim, error));
    int64_t count = least(*steps, sim->pacer.chunk);
    double began = clock_seconds();
    Status status = advance(sim, count, error);
    *steps -= sim->now.step - from;
    TRY(status);
    TRY(engine_pace(sim->instance->engine, error));
    // A device works on while the caller does, so a few steps tell nothing of its speed.
    if (count < sim->pacer.chunk)
        return STATUS_OK;
    uint64_t microseconds = (uint64_t)(1e6 * (clock_seconds() - began));
    TRY(ranks_maximum(&microseconds, 1, error));
    pacer_adjust(&sim->pacer, count, 1e-6 * (double)microseconds);
    return STATUS_OK;
}

cusim_status cusim_step_briefly(cusim_sim *sim, int64_t *steps, cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    return simulation_leave(sim, &caller, step_briefly(sim, steps, &caller.error), error);
}

cusim_status cusim_step(cusim_sim *sim, int64_t steps, cusim_error *error) {
    cusim_status status = CUSIM_OK;
    while (status == CUSIM_OK && steps != 0)
        status = cusim_step_briefly(sim, &steps, error);
    return status;
}

cusim_status cusim_wait(cusim_sim *sim, cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    Status status = simulation_prepare(sim, &caller.error);
    if (status == STATUS_OK)
        status = engine_times(sim->instance->engine, &(EngineTimes){0}, &caller.error);
    return simulation_leave(sim, &caller, status, error);
}

static Status sample(cusim_sim *sim, cusim_series *series, Error *error) {
    *series = (cusim_series){0};
    TRY(simulation_prepare(sim, error));
    const Program *program = simulation_program(sim);
    size_t count = (size_t)program->series_count;
    sim->series_names = memory_resize((void *)sim->series_names, count, sizeof(char *));
    for (size_t i = 0; i < count; i++)
        sim->series_names[i] = program->series[i].name;
    *series = (cusim_series){program->series_count, sim->series_names, sim->monitor.series};
    return judge(sim, error);
}

cusim_status cusim_sample(cusim_sim *sim, cusim_series *series, cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    return simulation_leave(sim, &caller, sample(sim, series, &caller.error), error);
}

static Status read_record(cusim_sim *sim, const char *name, cusim_record *record, Error *error) {
    TRY(simulation_prepare(sim, error));
    TRY(take_first_entries(sim, error));
    TRY(records_finish(&sim->records, error));
    return journal_show(&sim->journal, simulation_program(sim), name, record, error);
}

cusim_status cusim_read_record(cusim_sim *sim, const char *name, cusim_record *record,
                               cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    return simulation_leave(sim, &caller, read_record(sim, name, record, &caller.error), error);
}
