// What the files behind a cusim_sim share.
//
// Parameters are folded into a program, so any change to the config lowers it again. That is quick,
// and the kernels come from the cache. The new engine opens only when it is needed: then the state
// moves over, unless a reset has made it needless.
#ifndef CUSIM_SIM_SIMULATION_H
#define CUSIM_SIM_SIMULATION_H

#include "sim/caller.h"
#include "sim/instance.h"
#include "sim/journal.h"
#include "sim/monitor.h"
#include "sim/pacer.h"
#include "sim/parking.h"
#include "sim/recipe.h"
#include "sim/records.h"
#include "sim/warnings.h"

struct cusim_sim {
    Recipe recipe;
    EngineOptions options; // of the next engine
    Heritage heritage;
    int gpu;
    Arena arena;
    Formula *shown; // the definitions that have been read, which make up the frame
    int shown_count;

    // The state is in the latest instance's engine. Until there is one, it is in the former's, or
    // else parked. After a reset has failed, there is none.
    Instance *instance, *former;
    Parking parking;
    bool has_state;
    bool is_foreign; // it may come from other settings, so packing cannot rely on it
    Instant now;
    bool has_own_start; // dt has changed on the way, so time counts from
    double own_start;

    Pacer pacer;
    Monitor monitor;
    Records records; // of the engine that has the state
    Journal journal;
    bool has_entries; // since the reset
    double *previous; // the series at the last scheduled sample before now, or NULL
    const char **series_names;

    Warnings warnings;
    cusim_run_options listener;
};

static inline const Program *simulation_program(const cusim_sim *sim) {
    return &sim->instance->loaded.program;
}

// In place of caller_enter and caller_leave.
void simulation_enter(cusim_sim *sim, Caller *caller);
cusim_status simulation_leave(cusim_sim *sim, Caller *caller, Status status, cusim_error *error);

// Puts the state in the latest instance's engine, and enters that.
MUST_CHECK Status simulation_prepare(cusim_sim *sim, Error *error);

// Once it is prepared: has the engine forget all that it knows beyond the state, and sets the saved
// scalar of this index, unless that is -1.
MUST_CHECK Status simulation_resume(cusim_sim *sim, int scalar, double value, Error *error);

// These leave the preparing to be done again, and after a failure they have changed nothing.
MUST_CHECK Status simulation_change(cusim_sim *sim, const cusim_settings *settings, Error *error);
MUST_CHECK Status simulation_lower_again(cusim_sim *sim, Error *error);

// Of all threads.
int simulation_count(void);

#endif
