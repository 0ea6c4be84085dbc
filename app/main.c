#include "app/commands.h"
#include "app/report.h"
#include "app/signals.h"
#include "base/memory.h"
#include "base/ranks.h"
#include "io/hdf5.h"

#include <fenv.h>
#include <stdlib.h>
#include <unistd.h>

static Status dispatch(const Options *options, bool *interrupted, Error *error) {
    if (options->quiet)
        report_be_quiet();
    if (options->help)
        command_help(options->command);
    else if (options->version)
        command_version();
    else if (options->command == COMMAND_RUN)
        TRY(command_run(options, interrupted, error));
    else if (options->command == COMMAND_CHECK)
        TRY(command_check(options, error));
    else if (options->command == COMMAND_SHOW)
        TRY(command_show(options, error));
    else if (options->command == COMMAND_PLOT)
        TRY(command_plot(options, error));
    else
        command_devices();
    return report_close(error);
}

static void point_to_help(Command command, Error *error) {
    bool named = command != COMMAND_NONE;
    error_fill(error, STATUS_INPUT, (Place){0}, "%s\nSee `cusim %s%s--help`.", error->message,
               named ? options_command_name(command) : "", named ? " " : "");
}

// What libraries read from the environment as they start.
static void prepare_libraries(void) {
    // This would override the choice of no locks, and a writer's lock shuts readers out.
    (void)unsetenv("HDF5_USE_FILE_LOCKING");
    hdf5_skip_exit_handler();
    // OpenMP's own choice is to spin for milliseconds after each launch, which starves the thread
    // that it waits for when jobs share cores.
    if (!getenv("OMP_WAIT_POLICY")) {
        (void)setenv("GOMP_SPINCOUNT", "1000", 0);
        (void)setenv("KMP_BLOCKTIME", "0", 0);
    }
}

int main(int argc, char **argv) {
    // A preloaded library, or the flags of this build, may have turned subnormals off.
    (void)fesetenv(FE_DFL_ENV); // cannot fail where there is a floating-point unit
    prepare_libraries();
    report_open();
    memory_on_exhaustion(report_out_of_memory);
    Options options;
    Error error = {0};
    Status status = options_parse(argc, argv, &options, &error);
    if (status != STATUS_OK)
        point_to_help(options.command, &error);

    // Before MPI starts, which can take seconds.
    if (status == STATUS_OK && options.command == COMMAND_RUN)
        status = signals_catch(&error);
    // Also after a bad command line, so that it is reported once.
    if (options.command == COMMAND_RUN || options.command == COMMAND_CHECK) {
        Status started = ranks_start(&error);
        status = started == STATUS_OK ? status : started;
    }
    status = ranks_agree(status, &error);
    bool interrupted = false;
    if (status == STATUS_OK)
        status = dispatch(&options, &interrupted, &error);
    status = ranks_agree(status, &error);
    if (status == STATUS_STOPPED)
        report_info("%s; this run has changed no file", error.message);
    else if (status != STATUS_OK)
        report_error(&error);
    ranks_finish();
    options_free(&options);
    if (status == STATUS_STOPPED)
        _exit(status); // exit() would pull NVRTC's data from under a thread that still compiles
    return status == STATUS_OK && interrupted ? STATUS_STOPPED : (int)status;
}
