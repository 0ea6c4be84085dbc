// One function a command. main() starts and ends MPI, prints the error, and sets the exit code.
#ifndef CUSIM_APP_COMMANDS_H
#define CUSIM_APP_COMMANDS_H

#include "app/options.h"

// On several ranks, all of them must return. `interrupted` is set if the run stopped early with a
// checkpoint.
MUST_CHECK Status command_run(const Options *options, bool *interrupted, Error *error);

MUST_CHECK Status command_check(const Options *options, Error *error);
MUST_CHECK Status command_show(const Options *options, Error *error);
MUST_CHECK Status command_plot(const Options *options, Error *error);
void command_devices(void);

// Of the whole program for COMMAND_NONE.
void command_help(Command command);
void command_version(void);

#endif
