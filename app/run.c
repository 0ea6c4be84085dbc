// `cusim run`: hands the command line to the library, and prints what that has to say.
#include "app/commands.h"
#include "app/progress.h"
#include "app/report.h"
#include "app/signals.h"
#include "app/summary.h"
#include "base/clock.h"
#include "sim/cusim.h"

#include <stdlib.h>

typedef struct {
    Progress progress;
    bool has_ended;
} Listener;

static void on_note(void *context, bool is_warning, const char *place, const char *message) {
    (void)context;
    notes_send(&report_notes, is_warning ? NOTE_WARNING : NOTE_INFO,
               (Place){*place ? place : NULL, 0}, "%s", message);
}

static void on_progress(void *context, const cusim_progress *now) {
    progress_update(&((Listener *)context)->progress, now);
}

static void on_end(void *context, const cusim_summary *run) {
    ((Listener *)context)->has_ended = true;
    if (!run->status)
        return;
    Series *series = memory_new((size_t)run->series_count, sizeof *series);
    for (int i = 0; i < run->series_count; i++)
        series[i].name = run->series_names[i];
    summary_print(&(Summary){
        .output = run->output,
        .status = run->status,
        .backend = run->backend,
        .device = run->device,
        .ranks = run->ranks,
        .frames = run->frames,
        .step = run->step,
        .time = run->time,
        .series = series,
        .series_count = run->series_count,
        .values = run->series,
        .timing.of = {[TIMING_COMPILE] = run->compile_seconds,
                      [TIMING_UPDATE] = run->update_seconds,
                      [TIMING_REDUCE] = run->reduce_seconds,
                      [TIMING_OUTPUT] = run->output_seconds,
                      [TIMING_WALL] = run->wall_seconds,
                      [TIMING_RATE] = run->cell_updates_per_second},
    });
    free(series);
}

static int wants_stop(void *context) {
    (void)context;
    return signals_received();
}

Status command_run(const Options *options, bool *interrupted, Error *error) {
    Listener listener = {0};
    const cusim_config config = options_config(options);
    const cusim_run_options run = {.output = options->output,
                                   .resume = options->resume,
                                   .force = options->force,
                                   .verify = options->verify,
                                   .max_wall = options->max_wall,
                                   .spent_seconds = clock_seconds() - options->started,
                                   .context = &listener,
                                   .on_note = on_note,
                                   .on_progress = on_progress,
                                   .on_end = on_end,
                                   .wants_stop = wants_stop,
                                   .exits_on_stop = true};
    cusim_error failure;
    Status status = (Status)cusim_run(&config, &options->engine, &run, &failure);
    *interrupted = status == STATUS_STOPPED && listener.has_ended;
    if (status == STATUS_OK || *interrupted)
        return STATUS_OK;
    error_fill(error, status, (Place){*failure.place ? failure.place : NULL, 0}, "%s",
               failure.message);
    return status;
}
