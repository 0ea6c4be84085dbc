// When a run steps, and when things fall due in it.
#ifndef CUSIM_MODEL_SCHEDULE_H
#define CUSIM_MODEL_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

// How far a run has come.
typedef struct {
    int64_t step;
    double time;
} Instant;

// How often something falls due, from the start on. At most one member is set, and with neither it
// never does. A fixed step has its intervals counted in steps.
typedef struct {
    int64_t every;   // in steps
    double interval; // in units of time
} Cadence;

// For a varying step that time.steps does not limit.
#define UNBOUNDED_STEPS (INT64_C(1) << 53)

typedef struct {
    int64_t steps; // with a varying step, the most
    double start;
    double dt; // 0 if it varies

    // Of a varying step.
    int64_t dt_every;        // it is worked out at the multiples of this; 0 for a fixed step
    bool dt_reads_state;     // so the steps before it must have been made by then
    double end;              // or infinity
    const double *intervals; // of all cadences: steps land on their multiples
    int interval_count;

    Cadence frames;           // besides the first and last
    Cadence samples;          // one member is set
    bool samples_frames;      // each frame has a sample too
    int64_t checkpoint_every; // 0 for never
    double checkpoint_minutes;
    bool keep_checkpoint, allow_nonfinite, allow_unstable;
} Schedule;

static inline bool schedule_varies(const Schedule *schedule) {
    return schedule->dt_every > 0;
}

// Whether the number of steps is only a bound, as time.end may come first.
bool schedule_ends_by_time(const Schedule *schedule);

// For a fixed step.
double schedule_time(const Schedule *schedule, int64_t step);

bool schedule_has_ended(const Schedule *schedule, Instant now);

// The share of the run that lies behind an instant.
double schedule_progress(const Schedule *schedule, Instant now);

// Times that lie closer than this around `time` differ only by rounding, and count as one.
double schedule_resolution(const Schedule *schedule, double time);

// The next time after `time` that a varying step must land on, or infinity.
double schedule_next_landing(const Schedule *schedule, double time);

// The first and last steps have both.
bool schedule_has_frame(const Schedule *schedule, Instant now);
bool schedule_has_sample(const Schedule *schedule, Instant now);

// The most of each that follow `now`.
int64_t schedule_frames_after(const Schedule *schedule, Instant now);
int64_t schedule_samples_after(const Schedule *schedule, Instant now);

bool cadence_is_due(const Schedule *schedule, Cadence cadence, Instant now);

// INT64_MAX unless it counts steps.
int64_t cadence_steps_to_next(Cadence cadence, int64_t step);

// The most times that it falls due after `now`, up to and including the end of the run.
int64_t cadence_entries_after(const Schedule *schedule, Cadence cadence, Instant now);

// Whether a run that reaches its end has just that many. If not, they may be far fewer.
bool cadence_is_foreseeable(const Schedule *schedule, Cadence cadence);

#endif
