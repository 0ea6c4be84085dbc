#include "app/commands.h"
#include "app/report.h"
#include "base/ranks.h"
#include "sim/signals.h"

#include <fenv.h>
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

int main(int argc, char **argv) {
    // A preloaded library, or the flags of this build, may have turned subnormals off.
    (void)fesetenv(FE_DFL_ENV); // cannot fail where there is a floating-point unit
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
