#include "app/run/monitor.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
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

static void take_in(Monitor *monitor, const Sample *sample) {
    const Program *program = monitor->program;
    recorder_add_sample(monitor->recorder, sample);
    monitor->step = sample->step;
    memcpy(monitor->series, sample->series, (size_t)program->series_count * sizeof(double));
    for (int i = 0; i < program->expectation_count; i++)
        monitor->expectation_holds[i] = sample->expectation_holds[i];
    monitor->until_holds = program->until.holds != NO_NODE && sample->until_holds;
    for (int field = program->state_count; !program->schedule.allow_nonfinite && field-- > 0;) {
        const double *own = sample->series + SERIES_PER_FIELD * field;
        if (!isfinite(own[SERIES_MIN]) || !isfinite(own[SERIES_MAX]))
            monitor->diverged_field = field;
    }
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

Status monitor_sample(Monitor *monitor, Error *error) {
    const Program *program = monitor->program;
    TRY(collect_down_to(monitor, program->sample_reads_previous ? 0 : SAMPLES_IN_FLIGHT - 1, true,
                        error));
    TRY(engine_sample(monitor->engine, error));
    monitor->in_flight++;
    return program->until.holds != NO_NODE ? monitor_collect(monitor, true, error) : STATUS_OK;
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

Status monitor_verdict(const Monitor *monitor, bool finished, Error *error) {
    const Program *program = monitor->program;
    if (!monitor_diverged(monitor))
        return finished ? monitor_check_expectations(monitor, error) : STATUS_OK;
    double least_value = monitor->series[SERIES_PER_FIELD * monitor->diverged_field + SERIES_MIN];
    return error_set(error, STATUS_NUMBERS,
                     "field '%s' holds %s at step %" PRId64
                     " (t = %g)\nIf the model is unstable, try a smaller time.dt. If such values "
                     "are meant, set diagnostics.allow_nonfinite.",
                     program->fields[monitor->diverged_field].name,
                     isnan(least_value) ? "NaN" : "infinity", monitor->step,
                     program_time(program, monitor->step));
}
