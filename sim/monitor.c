#include "sim/monitor.h"

#include "model/overrun.h"
#include "sim/caller.h"
#include "sim/peak.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Monitor monitor_start(const Program *program, Engine *engine, Recorder *recorder) {
    return (Monitor){
        .program = program,
        .engine = engine,
        .recorder = recorder,
        .step = -1,
        .series = memory_new((size_t)program->series_count, sizeof(double)),
        .expectation_holds = memory_new((size_t)program->expectation_count, sizeof(bool)),
        .diverged_field = -1,
    };
}

void monitor_free(Monitor *monitor) {
    free(monitor->series);
    free(monitor->expectation_holds);
    *monitor = (Monitor){0};
}

static void watch_scalars(Monitor *monitor) {
    const Program *program = monitor->program;
    int first = SERIES_PER_FIELD * program->state_count;
    for (int i = first + program->user_scalar_count;
         !program->schedule.allow_nonfinite && i-- > first;) {
        if (isfinite(monitor->series[i]))
            continue;
        monitor->halted = true;
        error_fill(&monitor->halt, STATUS_NUMBERS, (Place){0},
                   "scalar '%s' holds %s at step %" PRId64 " (t = %g)\nIf such values are meant, "
                   "set diagnostics.allow_nonfinite.",
                   program->series[i].name, isnan(monitor->series[i]) ? "NaN" : "infinity",
                   monitor->step, monitor->time);
    }
}

// NaN in a series ends no run, so nothing else would name the array.
static void warn_of_overrun(Monitor *monitor) {
    const Program *program = monitor->program;
    bool shows = false;
    for (int i = 0; i < program->series_count; i++)
        shows |= isnan(monitor->series[i]);
    if (!shows || monitor->warned_of_series || monitor_diverged(monitor))
        return;
    Text words = {0};
    monitor->warned_of_series = overrun_describe_reader(
        program, READER_SAMPLE, (Instant){monitor->step, monitor->time}, &words);
    if (monitor->warned_of_series)
        caller_warning("a series holds NaN%s", text_string(&words));
    text_free(&words);
}

static void take_in(Monitor *monitor, const Sample *sample) {
    const Program *program = monitor->program;
    if (monitor->recorder)
        recorder_add_sample(monitor->recorder, sample);
    monitor->before = (Instant){monitor->step, monitor->time};
    monitor->step = sample->step;
    monitor->time = monitor->watch.time = sample->time;
    monitor->watch.dt = sample->dt;
    memcpy(monitor->series, sample->series, (size_t)program->series_count * sizeof(double));
    for (int i = 0; i < program->expectation_count; i++)
        monitor->expectation_holds[i] = sample->expectation_holds[i];
    monitor->until_holds = program->until.holds != NO_NODE && sample->until_holds;
    watch_scalars(monitor);
    blow_up_note(&monitor->watch, program, sample->step, sample->series);
    for (int field = program->state_count; !program->schedule.allow_nonfinite && field-- > 0;) {
        const double *own = sample->series + SERIES_PER_FIELD * field;
        if (!isfinite(own[SERIES_MIN]) || !isfinite(own[SERIES_MAX]))
            monitor->diverged_field = field;
    }
    warn_of_overrun(monitor);
}

static Status collect_down_to(Monitor *monitor, int most, bool wait, Error *error) {
    for (; monitor->in_flight > most; monitor->in_flight--) {
        const Sample *sample;
        TRY(engine_collect(monitor->engine, wait, &sample, error));
        if (!sample)
            break;
        if (!monitor_diverged(monitor))
            take_in(monitor, sample);
    }
    return STATUS_OK;
}

Status monitor_collect(Monitor *monitor, bool wait, Error *error) {
    return collect_down_to(monitor, 0, wait, error);
}

static Status hold(Monitor *monitor, SnapshotKind kind, Error *error) {
    if (monitor->recorder)
        TRY(recorder_drain(monitor->recorder, error));
    return engine_snapshot(monitor->engine, kind, error);
}

static Status look_for_blow_up(Monitor *monitor, Error *error) {
    TRY(monitor_collect(monitor, true, error));
    if (monitor_diverged(monitor) || !monitor->watch.suspects)
        return STATUS_OK;
    TRY(hold(monitor, SNAPSHOT_STATE, error));
    int field = -1;
    Status status = blow_up_look(&monitor->watch, monitor->program, monitor->engine, &field, error);
    engine_release(monitor->engine);
    monitor->blew_up = status == STATUS_OK && field >= 0;
    monitor->diverged_field = monitor->blew_up ? field : -1;
    return status;
}

// A look needs the state of its sample, and must come at the same step on any device. So it comes
// where the run waits anyway, or else a fixed number of samples after the one that asks for it.
// Those are enough to keep a device busy.
Status monitor_sample(Monitor *monitor, int64_t step, Error *error) {
    const Program *program = monitor->program;
    const Schedule *schedule = &program->schedule;
    int64_t every = schedule->samples.every;
    int lag = 2 + (int)(every ? 32 / every : 0);
    _Static_assert(2 + 32 < SAMPLES_IN_FLIGHT, "the engine holds the samples that lag");
    TRY(collect_down_to(monitor, program->sample_reads_previous ? 0 : lag - 1, true, error));
    bool overdue =
        !every || (monitor->watch.suspects && (step - monitor->watch.suspect_at) / every >= lag);
    TRY(engine_sample(monitor->engine, error));
    monitor->in_flight++;
    bool waits = program->until.holds != NO_NODE ||
                 schedule_has_frame(schedule, engine_now(monitor->engine));
    return waits || overdue ? look_for_blow_up(monitor, error)
                            : monitor_collect(monitor, false, error);
}

Status monitor_halt(Monitor *monitor, Error *error) {
    monitor->halt = *error;
    int64_t step = engine_now(monitor->engine).step;
    TRY(monitor_collect(monitor, true, error));
    if (monitor->step != step && !monitor_diverged(monitor))
        TRY(monitor_sample(monitor, step, error));
    TRY(look_for_blow_up(monitor, error));
    monitor->halted = true;
    return STATUS_OK;
}

Status monitor_locate(Monitor *monitor, int64_t step, Error *error) {
    if (monitor->diverged_field < 0)
        return STATUS_OK;
    TRY(hold(monitor, SNAPSHOT_STATE, error));
    double size = 0;
    Status status = peak_find(monitor->program, monitor->engine, monitor->diverged_field, NAN,
                              monitor->cell, &size, error);
    engine_release(monitor->engine);
    monitor->cell_step = step;
    monitor->located = status == STATUS_OK && (monitor->blew_up || !isfinite(size));
    return status;
}

Status monitor_check_frame(Monitor *monitor, Error *error) {
    const Program *program = monitor->program;
    Text words = {0};
    if (monitor->warned_of_frame || monitor_diverged(monitor) ||
        !overrun_describe_reader(program, READER_FRAME, engine_now(monitor->engine), &words))
        return STATUS_OK;
    Status status = hold(monitor, SNAPSHOT_FRAME, error);
    double size = 0;
    for (int i = 0; i < program->output_count && status == STATUS_OK && !isnan(size); i++)
        if (program->outputs[i] >= program->state_count)
            status = peak_find(program, monitor->engine, program->outputs[i], NAN,
                               (int64_t[AXES]){0}, &size, error);
    monitor->warned_of_frame = isnan(size);
    if (monitor->warned_of_frame)
        caller_warning("a frame holds NaN%s", text_string(&words));
    text_free(&words);
    TRY(status);
    engine_release(monitor->engine);
    return STATUS_OK;
}

Status monitor_sample_afresh(Monitor *monitor, Error *error) {
    if (monitor->step >= engine_now(monitor->engine).step)
        monitor->step = -1;
    monitor->diverged_field = -1;
    monitor->halted = monitor->blew_up = monitor->located = false;
    TRY(engine_sample(monitor->engine, error));
    monitor->in_flight = 1;
    return monitor_collect(monitor, true, error);
}

Status monitor_judge(Monitor *monitor, Error *error) {
    TRY(look_for_blow_up(monitor, error));
    TRY(monitor_locate(monitor, monitor->step, error));
    return monitor_verdict(monitor, false, error);
}

static bool in_name(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool mentions(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, name)); at++)
        if ((at == text || !in_name(at[-1])) && !in_name(at[strlen(name)]))
            return true;
    return false;
}

static void describe_failure(const Monitor *monitor, const Condition *condition, Text *text) {
    const Program *program = monitor->program;
    text_printf(text, "%sexpect \"%s\" fails at step %" PRId64, text->length ? "\n" : "",
                condition->text, monitor->step);
    const char *separator = ":";
    for (int i = 0; i < program->series_count; i++)
        if (mentions(condition->text, program->series[i].name)) {
            text_printf(text, "%s %s = %.10g", separator, program->series[i].name,
                        monitor->series[i]);
            separator = ",";
        }
}

Status monitor_check_expectations(const Monitor *monitor, Error *error) {
    const Program *program = monitor->program;
    Text failures = {0};
    Place place = {0};
    for (int i = 0; i < program->expectation_count; i++)
        if (!monitor->expectation_holds[i]) {
            place = failures.length ? place : program->expectations[i].place;
            describe_failure(monitor, &program->expectations[i], &failures);
        }
    Status status = failures.length ? STATUS_NUMBERS : STATUS_OK;
    if (status != STATUS_OK)
        error_fill(error, status, place, "%s", text_string(&failures));
    text_free(&failures);
    return status;
}

static void describe_cell(const Monitor *monitor, Text *text) {
    const Grid *grid = &monitor->program->grid;
    if (monitor->cell_step != monitor->step)
        text_printf(text, ", and at step %" PRId64, monitor->cell_step);
    text_add(text, monitor->blew_up ? ", most in the cell" : ", first in the cell");
    for (int axis = 0; axis < grid->dimensions; axis++)
        text_printf(text, "%s i%c = %" PRId64, axis ? "," : "", 'x' + axis, monitor->cell[axis]);
    for (int axis = 0; axis < grid->dimensions; axis++)
        text_printf(text, "%s%c = %.10g", axis ? ", " : " (", 'x' + axis,
                    grid_coordinate(grid, axis, monitor->cell[axis]));
    text_add(text, ")");
}

Status monitor_verdict(const Monitor *monitor, bool finished, Error *error) {
    const Program *program = monitor->program;
    if (!monitor_diverged(monitor))
        return finished ? monitor_check_expectations(monitor, error) : STATUS_OK;
    int field = monitor->diverged_field;
    Instant now = {monitor->step, monitor->time};
    Text text = {0};
    if (field < 0) {
        *error = monitor->halt;
        overrun_describe(program, monitor->before, now, now.step, &text);
        (void)snprintf(error->message, sizeof error->message, "%.3000s%.1000s",
                       monitor->halt.message, text_string(&text));
        text_free(&text);
        return STATUS_NUMBERS;
    }
    text_printf(&text, "field '%s' ", program->fields[field].name);
    if (monitor->blew_up)
        text_printf(&text, "has blown up to %g", monitor->watch.fields[field].size);
    else
        text_add(&text, isnan(monitor->series[SERIES_PER_FIELD * field + SERIES_MIN])
                            ? "holds NaN"
                            : "holds infinity");
    text_printf(&text, " at step %" PRId64 " (t = %g)", monitor->step, monitor->time);
    if (monitor->located)
        describe_cell(monitor, &text);
    if (!monitor->blew_up)
        overrun_describe(program, monitor->before, now, now.step - (now.step > 0), &text);
    if (monitor->blew_up)
        text_add(&text, "\nThe step is unstable: try a smaller time.dt, or another scheme. If such "
                        "growth is meant, set time.allow_unstable.");
    else
        text_printf(&text, "\n%s If such values are meant, set diagnostics.allow_nonfinite.",
                    monitor->step == 0 ? "Check its initial value."
                                       : "If the model is unstable, try a smaller time.dt.");
    error_fill(error, STATUS_NUMBERS, (Place){0}, "%s", text_string(&text));
    text_free(&text);
    return STATUS_NUMBERS;
}
