#include "model/lower/schedule.h"

#include "base/numbers.h"
#include "model/lower/bind.h"
#include "model/lower/settings.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_SAMPLE_EVERY = 100, DEFAULT_CHECKPOINT_MINUTES = 15 };

static Status refuse_early_end(Lowering *lowering, double end) {
    return error_at(lowering->error, lowering->model->time.end.place,
                    "time.end is %g, which is before the start at %g", end,
                    lowering->program->schedule.start);
}

static Status count_steps(Lowering *lowering, Schedule *schedule) {
    const Formula *end_formula = &lowering->model->time.end;
    schedule->steps = schedule_varies(schedule) ? UNBOUNDED_STEPS : INT64_MAX;
    schedule->end = INFINITY;
    TRY(bind_whole(lowering, &lowering->model->time.steps, "time.steps", 0, LARGEST_WHOLE,
                   &schedule->steps));
    if (!formula_given(end_formula)) {
        schedule->steps = formula_given(&lowering->model->time.steps) ? schedule->steps : 0;
        return STATUS_OK;
    }
    double end = 0;
    TRY(bind_constant(lowering, end_formula, "time.end", &end));
    if (schedule_varies(schedule)) {
        schedule->end = end;
        return end < schedule->start ? refuse_early_end(lowering, end) : STATUS_OK;
    }
    double exact = (end - schedule->start) / schedule->dt;
    bool whole = site_nearly_whole(exact);
    double steps = whole ? round(exact) : ceil(exact);
    if (lowering->model->is_driven) { // its end only tells how long it may be tuned
        schedule->steps = least(schedule->steps, (int64_t)fmin(fmax(steps, 0), LARGEST_WHOLE));
        return STATUS_OK;
    }
    if (exact < 0 && !(whole && steps == 0))
        return refuse_early_end(lowering, end);
    if (steps > (double)LARGEST_WHOLE && schedule->steps == INT64_MAX)
        return error_at(lowering->error, end_formula->place,
                        "time.end is %g steps away, past the limit of 2^53", exact);
    if (steps > (double)schedule->steps)
        return STATUS_OK;
    schedule->steps = (int64_t)steps;
    if (!whole)
        notes_send(lowering->notes, NOTE_WARNING, end_formula->place,
                   "time.end is %.10g steps away, so the run is rounded up to %.0f steps and ends "
                   "at t = %.10g; a dt of %.12g would end it exactly",
                   exact, steps, schedule_time(schedule, schedule->steps),
                   (end - schedule->start) / steps);
    return STATUS_OK;
}

static Status count_interval(Lowering *lowering, const Source *source, double interval,
                             Cadence *cadence) {
    double dt = lowering->program->schedule.dt, steps = interval / dt;
    if (!site_nearly_whole(steps) || round(steps) < 1)
        return error_at(lowering->error, source->place,
                        "%s is %.10g steps, and a fixed step must divide it: a dt of %.17g would",
                        source->setting, steps, interval / fmax(1, ceil(steps)));
    *cadence = (Cadence){.every = (int64_t)fmin(round(steps), (double)LARGEST_WHOLE)};
    return STATUS_OK;
}

static Status land_on_interval(Lowering *lowering, const Source *source, double interval,
                               Cadence *cadence) {
    Schedule *schedule = &lowering->program->schedule;
    double farthest = schedule_ends_by_time(schedule) ? schedule->end : schedule->start;
    if (interval < 16 * schedule_resolution(schedule, farthest))
        return error_at(lowering->error, source->place,
                        "%s is %g, which is lost in the rounding of times near %g", source->setting,
                        interval, farthest);
    double *intervals = arena_new(&lowering->program->arena, (size_t)schedule->interval_count + 1,
                                  sizeof *intervals);
    for (int i = 0; i < schedule->interval_count; i++)
        intervals[i] = schedule->intervals[i];
    intervals[schedule->interval_count++] = interval;
    schedule->intervals = intervals;
    settings_add_number(lowering, source->setting, interval);
    *cadence = (Cadence){.interval = interval};
    return STATUS_OK;
}

static Status bind_cadence(Lowering *lowering, const Formula *every, const Formula *interval,
                           const char *group, Cadence *cadence) {
    if (!formula_given(interval))
        return bind_whole(lowering, every, lowering_string(lowering, "%s.every", group), 1,
                          LARGEST_WHOLE, &cadence->every);
    if (formula_given(every))
        return error_at(lowering->error, interval->place,
                        "give %.100s.every or %.100s.interval, not both", group, group);
    Source source = {.setting = lowering_string(lowering, "%s.interval", group),
                     .place = interval->place};
    double length = 0;
    TRY(bind_constant(lowering, interval, source.setting, &length));
    TRY(site_check_positive(lowering, &source, length));
    return schedule_varies(&lowering->program->schedule)
               ? land_on_interval(lowering, &source, length, cadence)
               : count_interval(lowering, &source, length, cadence);
}

Status schedule_bind_cadence(Lowering *lowering, const Formula *every, const Formula *interval,
                             const char *group, Cadence *cadence) {
    Role role = lowering->role;
    lowering->role = ROLE_SCHEDULE;
    Status status = bind_cadence(lowering, every, interval, group, cadence);
    lowering->role = role;
    return status;
}

static Status bind_outputs(Lowering *lowering, Schedule *schedule) {
    const Model *model = lowering->model;
    TRY(bind_cadence(lowering, &model->output.every, &model->output.interval, "output",
                     &schedule->frames));
    schedule->samples.every = formula_given(&model->output.every)
                                  ? least(schedule->frames.every, DEFAULT_SAMPLE_EVERY)
                                  : DEFAULT_SAMPLE_EVERY;
    schedule->samples_frames =
        formula_given(&model->output.interval) && !model_has_own_samples(model);
    return bind_cadence(lowering, &model->diagnostics.every, &model->diagnostics.interval,
                        "diagnostics", &schedule->samples);
}

static Status bind_checkpoints(Lowering *lowering, Schedule *schedule) {
    const Model *model = lowering->model;
    TRY(bind_whole(lowering, &model->checkpoint.every, "checkpoint.every", 1, LARGEST_WHOLE,
                   &schedule->checkpoint_every));
    schedule->checkpoint_minutes = DEFAULT_CHECKPOINT_MINUTES;
    TRY(bind_constant(lowering, &model->checkpoint.minutes, "checkpoint.minutes",
                      &schedule->checkpoint_minutes));
    Source minutes = {.setting = "checkpoint.minutes", .place = model->checkpoint.minutes.place};
    schedule->keep_checkpoint = model->checkpoint.present;
    return site_check_positive(lowering, &minutes, schedule->checkpoint_minutes);
}

Status schedule_lower(Lowering *lowering) {
    Schedule *schedule = &lowering->program->schedule;
    schedule->allow_nonfinite = lowering->model->diagnostics.allow_nonfinite;
    schedule->allow_unstable = lowering->model->time.allow_unstable;
    lowering->role = ROLE_SCHEDULE;
    TRY(count_steps(lowering, schedule));
    TRY(bind_outputs(lowering, schedule));
    TRY(bind_checkpoints(lowering, schedule));
    lowering->role = ROLE_MODEL;
    return STATUS_OK;
}
