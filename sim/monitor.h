// Takes samples, and watches them for the end of a run. Samples are judged in order and none counts
// after the one that ends the run, so the outcome does not depend on how far ahead the device is.
#ifndef CUSIM_SIM_MONITOR_H
#define CUSIM_SIM_MONITOR_H

#include "sim/blow_up.h"
#include "sim/recorder.h"

typedef struct {
    const Program *program;
    Engine *engine;
    Recorder *recorder; // or NULL
    int in_flight;

    // The last sample that counts.
    int64_t step;   // -1 before the first
    Instant before; // of the sample before it
    double time;
    double *series;
    bool *expectation_holds;
    bool warned_of_series, warned_of_frame; // that an array has run out in one
    bool until_holds;
    BlowUpWatch watch;

    bool halted; // the engine could not go on, or a scalar has diverged, as `halt` says
    Error halt;
    int diverged_field; // or -1
    bool blew_up;       // it is finite still
    // Its worst cell, once that is found: at this step, which may be after the sample's.
    int64_t cell[AXES], cell_step;
    bool located;
} Monitor;

Monitor monitor_start(const Program *program, Engine *engine, Recorder *recorder);
void monitor_free(Monitor *monitor);

// Samples the current step. It waits for the outcome if the run has an `until`, if a frame is due,
// or to look at a field that has grown.
MUST_CHECK Status monitor_sample(Monitor *monitor, int64_t step, Error *error);

// Takes in the samples that are ready, or with `wait` all of them.
MUST_CHECK Status monitor_collect(Monitor *monitor, bool wait, Error *error);

// Ends the run as diverged, with a last sample, after engine_advance has left STATUS_NUMBERS in
// `error`. A field that is no longer finite is the likelier cause, and is reported instead.
MUST_CHECK Status monitor_halt(Monitor *monitor, Error *error);

// For a caller who may mend the state: takes in a sample of the current step, and forgets any
// divergence before it. monitor_judge then gives the verdict on that sample.
MUST_CHECK Status monitor_sample_afresh(Monitor *monitor, Error *error);
MUST_CHECK Status monitor_judge(Monitor *monitor, Error *error);

// If a field has diverged, finds its worst cell at the current step.
MUST_CHECK Status monitor_locate(Monitor *monitor, int64_t step, Error *error);

static inline bool monitor_diverged(const Monitor *monitor) {
    return monitor->diverged_field >= 0 || monitor->halted;
}

// STATUS_NUMBERS if one fails. Reads only `program`, `step`, `series` and `expectation_holds`.
MUST_CHECK Status monitor_check_expectations(const Monitor *monitor, Error *error);

// STATUS_NUMBERS if a field diverged, or if the run `finished` and an expectation fails.
MUST_CHECK Status monitor_verdict(const Monitor *monitor, bool finished, Error *error);

// Warns, once, if an array has run out in the frame of the engine's step.
MUST_CHECK Status monitor_check_frame(Monitor *monitor, Error *error);

#endif
