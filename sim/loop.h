// The run loop: steps, cut at samples, frames and checkpoints.
#ifndef CUSIM_SIM_LOOP_H
#define CUSIM_SIM_LOOP_H

#include "sim/cusim.h"
#include "sim/monitor.h"
#include "sim/verify.h"

typedef struct {
    const cusim_run_options *options;
    EngineOptions engine_options;
    double started; // clock_seconds() when the caller began
    const Program *program;
    Destination destination;
    Provenance provenance;
    Engine *engine;
    Verifier verifier;
    Result *result;
    Recorder *recorder;
    Monitor monitor;

    int64_t first_step, step; // where this process began, and how far it has submitted
    Timing earlier;           // of the processes before it
    Timing own;
    RunStatus status;
} Run;

// Steps until the run finishes, diverges or must stop, and leaves its files as that status demands.
// Bad numbers are no failure here: the monitor and the verifier have the verdict.
MUST_CHECK Status run_loop(Run *run, Error *error);

#endif
