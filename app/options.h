// The parsed command line.
#ifndef CUSIM_APP_OPTIONS_H
#define CUSIM_APP_OPTIONS_H

#include "base/text.h"
#include "model/grid.h"
#include "sim/cusim.h"

typedef enum {
    COMMAND_NONE,
    COMMAND_RUN,
    COMMAND_CHECK,
    COMMAND_SHOW,
    COMMAND_PLOT,
    COMMAND_DEVICES,
    COMMAND_COUNT
} Command;

// x, y, z, and the points of a record.
enum { SLICE_AXES = AXES + 1 };
extern const char *const slice_axis_names[SLICE_AXES];

// Strings point into argv, and are NULL where the option was not given.
typedef struct {
    Command command;
    bool help, version, quiet;
    const char *path;   // the config, or the result to show or plot
    const char *output; // -o
    double started;     // clock_seconds() when the program began

    // run and check
    const char **overrides; // PATH=VALUE
    int override_count;
    cusim_options engine;
    bool verify, resume, force;
    double max_wall; // seconds from `started`; 0 for no limit
    const char *emit;

    // show and plot
    const char *record, *field, *series;
    bool has_frame, all_frames;
    int64_t frame; // negative counts from the end
    bool has_slice[SLICE_AXES];
    int64_t slice[SLICE_AXES]; // likewise
    bool has_range;
    double range[2];
    bool csv, config, log;
} Options;

// The word that names a command, other than COMMAND_NONE.
const char *options_command_name(Command command);

// Appends a table of the command's options, for --help.
void options_describe(Command command, Text *text);

// Sets options->command first, so that it is known after a failure too. The caller frees the
// options either way.
MUST_CHECK Status options_parse(int argc, char **argv, Options *options, Error *error);
void options_free(Options *options);

cusim_config options_config(const Options *options);

// Whether a record, a field, a frame or a slice is named.
bool options_pick_cells(const Options *options);

#endif
