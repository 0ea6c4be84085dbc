// From what a caller gives to a program, and to the options of its engine.
#ifndef CUSIM_SIM_LOAD_H
#define CUSIM_SIM_LOAD_H

#include "kernels/engine.h"
#include "model/model.h"
#include "sim/cusim.h"

typedef struct {
    Model model;
    Program program;    // points to the cells of the config's arrays
    const char *output; // the result's path, for a run
} Loaded;

// The caller frees what these load, also after a failure. Warnings go to `notes`.

// Reads the model alone. Not collective.
MUST_CHECK Status load_model(const cusim_config *config, const Notes *notes, Model *model,
                             Error *error);

// Reads and lowers a config, and checks that its run would write over none of its input. A failure
// is the same on every rank.
MUST_CHECK Status load_run(const cusim_config *config, const cusim_run_options *run,
                           const Notes *notes, Loaded *loaded, Error *error);
void loaded_free(Loaded *loaded);

MUST_CHECK Status load_check_settings(const cusim_settings *settings, Error *error);

// `options` may be NULL.
MUST_CHECK Status load_options(const cusim_options *options, EngineOptions *engine, Error *error);

#endif
