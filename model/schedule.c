#include "model/schedule.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool schedule_ends_by_time(const Schedule *schedule) {
    return schedule_varies(schedule) && isfinite(schedule->end);
}

double schedule_time(const Schedule *schedule, int64_t step) {
    assert(!schedule_varies(schedule));
    return schedule->start + (double)step * schedule->dt;
}

double schedule_resolution(const Schedule *schedule, double time) {
    return 4 * DBL_EPSILON * (fabs(schedule->start) + fabs(time));
}

static bool has_reached(const Schedule *schedule, double time, double goal) {
    return goal <= time + schedule_resolution(schedule, time);
}

static bool is_past_end(const Schedule *schedule, double time) {
    return schedule_varies(schedule) && has_reached(schedule, time, schedule->end);
}

bool schedule_has_ended(const Schedule *schedule, Instant now) {
    return now.step >= schedule->steps || is_past_end(schedule, now.time);
}

double schedule_progress(const Schedule *schedule, Instant now) {
    if (schedule_has_ended(schedule, now))
        return 1;
    double by_steps = (double)now.step / (double)schedule->steps;
    if (!schedule_ends_by_time(schedule))
        return by_steps;
    return fmax(by_steps, (now.time - schedule->start) / (schedule->end - schedule->start));
}

// How many whole intervals have passed.
static double intervals_until(const Schedule *schedule, double interval, double time) {
    double count = round((time - schedule->start) / interval);
    return count - !has_reached(schedule, time, schedule->start + count * interval);
}

// Three intervals of 0.1 end at 0.3, as time.end would, and not at 0.30000000000000004.
static double as_typed(double time) {
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%.12g", time);
    double typed = strtod(digits, NULL);
    return fabs(typed - time) <= DBL_EPSILON * fabs(time) ? typed : time;
}

// An end that falls on an interval takes the interval's bits, so a longer run makes the same steps.
double schedule_next_landing(const Schedule *schedule, double time) {
    double next = INFINITY;
    for (int i = 0; i < schedule->interval_count; i++) {
        double interval = schedule->intervals[i];
        next = fmin(next,
                    schedule->start + (intervals_until(schedule, interval, time) + 1) * interval);
    }
    bool end_is_first = !is_past_end(schedule, time) && !has_reached(schedule, schedule->end, next);
    return end_is_first ? schedule->end : as_typed(next);
}

bool cadence_is_due(const Schedule *schedule, Cadence cadence, Instant now) {
    if (cadence.interval == 0)
        return cadence.every > 0 && now.step % cadence.every == 0;
    double count = intervals_until(schedule, cadence.interval, now.time);
    return now.time - (schedule->start + count * cadence.interval) <=
           schedule_resolution(schedule, now.time);
}

bool schedule_has_frame(const Schedule *schedule, Instant now) {
    return now.step == 0 || schedule_has_ended(schedule, now) ||
           cadence_is_due(schedule, schedule->frames, now);
}

bool schedule_has_sample(const Schedule *schedule, Instant now) {
    return schedule_has_ended(schedule, now) || cadence_is_due(schedule, schedule->samples, now) ||
           (schedule->samples_frames && schedule_has_frame(schedule, now));
}

int64_t cadence_steps_to_next(Cadence cadence, int64_t step) {
    return cadence.every > 0 ? cadence.every - step % cadence.every : INT64_MAX;
}

int64_t cadence_entries_after(const Schedule *schedule, Cadence cadence, Instant now) {
    if (schedule_has_ended(schedule, now))
        return 0;
    if (cadence.interval == 0)
        return cadence.every > 0 ? schedule->steps / cadence.every - now.step / cadence.every : 0;
    double most = (double)(schedule->steps - now.step);
    if (schedule_ends_by_time(schedule))
        most = fmin(most, intervals_until(schedule, cadence.interval, schedule->end) -
                              intervals_until(schedule, cadence.interval, now.time));
    return (int64_t)most;
}

bool cadence_is_foreseeable(const Schedule *schedule, Cadence cadence) {
    return schedule_ends_by_time(schedule) ? cadence.every == 0 : cadence.interval == 0;
}

// With one for the end of the run.
static int64_t entries_to_the_end(const Schedule *schedule, Cadence cadence, Instant now) {
    if (schedule_has_ended(schedule, now))
        return 0;
    bool end_is_due = cadence_is_foreseeable(schedule, cadence) &&
                      cadence_is_due(schedule, cadence, (Instant){schedule->steps, schedule->end});
    return cadence_entries_after(schedule, cadence, now) + !end_is_due;
}

int64_t schedule_frames_after(const Schedule *schedule, Instant now) {
    return entries_to_the_end(schedule, schedule->frames, now);
}

// It is quick if `every` is small, as that of the samples is when frames bring their own.
static Cadence common_cadence(int64_t every, int64_t other) {
    int64_t common = other;
    while (common % every != 0)
        common += other;
    return (Cadence){.every = common};
}

int64_t schedule_samples_after(const Schedule *schedule, Instant now) {
    int64_t own = entries_to_the_end(schedule, schedule->samples, now);
    if (!schedule->samples_frames)
        return own;
    Cadence both = common_cadence(schedule->samples.every, schedule->frames.every);
    return own + schedule_frames_after(schedule, now) - entries_to_the_end(schedule, both, now);
}
