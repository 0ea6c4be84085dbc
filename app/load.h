// From a command line to a program, for `run` and `check`.
#ifndef CUSIM_APP_LOAD_H
#define CUSIM_APP_LOAD_H

#include "app/options.h"
#include "model/model.h"

typedef struct {
    Model model;
    Program program;
    const char *output; // the result's path: -o, or else the config's
} Simulation;

// Reads and lowers the config, and prints its warnings. A failure is the same on every rank.
// The caller frees the simulation either way.
MUST_CHECK Status simulation_load(const Options *options, Simulation *simulation, Error *error);
void simulation_free(Simulation *simulation);

#endif
