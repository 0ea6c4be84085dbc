// cusim_run: sets a run up, afresh or from what an earlier one left, and reports how it ended.
#include "base/clock.h"
#include "base/stop.h"
#include "io/hdf5.h"
#include "sim/caller.h"
#include "sim/load.h"
#include "sim/loop.h"
#include "sim/recheck.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static Provenance describe(const Model *model) {
    return (Provenance){.labels = {[LABEL_VERSION] = CUSIM_VERSION,
                                   [LABEL_TITLE] = model->title,
                                   [LABEL_CONFIG] = model->text,
                                   [LABEL_OVERRIDES] = model->overrides,
                                   [LABEL_INPUTS] = model->inputs},
                        .arrays = model->given,
                        .array_count = model->given_count};
}

static Status draw_run_id(Provenance *provenance, Error *error) {
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return error_set(error, STATUS_MACHINE, "cannot get random bytes: %s", strerror(errno));
    (void)snprintf(provenance->run_id, RUN_ID_SIZE, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return STATUS_OK;
}

static bool signalled(void) {
    return caller_signal() != 0;
}

// A varying step is taken to go on at its pace so far.
static int64_t likely_steps(const Schedule *schedule, const Resume *resume) {
    Instant now = resume_instant(resume);
    if (!schedule_ends_by_time(schedule) || now.time <= schedule->start)
        return 0;
    double steps = (double)now.step * (schedule->end - now.time) / (now.time - schedule->start);
    return (int64_t)fmax(0, fmin(steps, (double)schedule->steps));
}

// The length of a run that ends by time shows only once it has a state. If it is then long enough
// to tune, starting again is a small part of it.
static Status start_engine(Run *run, Error *error) {
    EngineOptions *options = &run->engine_options;
    TRY(engine_start(run->engine, error));
    TRY(engine_foresee(run->engine, &options->likely_steps, error));
    if (options->likely_steps == 0)
        return STATUS_OK;
    options->backend = engine_facts(run->engine)->backend;
    engine_close(run->engine);
    TRY(engine_open(run->program, options, NULL, &run->engine, error));
    return engine_start(run->engine, error);
}

static Status open_engine(Run *run, const Resume *resume, Error *error) {
    EngineOptions *options = &run->engine_options;
    bool resumes = resume->kind == RESUME_STATE;
    options->first_step = resumes ? resume->step : 0;
    options->likely_steps = resumes ? likely_steps(&run->program->schedule, resume) : 0;
    options->most_seconds = run->options->max_wall;
    options->overlap_frames = recorder_wants_overlap(run->program);
    TRY(engine_open(run->program, options, &caller_notes, &run->engine, error));
    if (!resumes)
        TRY(start_engine(run, error));
    // From here on, giving up on a kernel would lose the state that a stop saves.
    stop_watch((StopPolicy){0});
    return STATUS_OK;
}

// Nothing is written, and no earlier result is moved, until all input has been read.
static Status begin_afresh(Run *run, bool replace, Error *error) {
    if (run->verifier.reference)
        TRY(engine_start(run->verifier.reference, error));
    TRY(ranks_agree(draw_run_id(&run->provenance, error), error));
    TRY(destination_claim(&run->destination, true, &caller_notes, error));
    run->result = result_new(&run->destination, run->program, &run->provenance);
    TRY(result_create(run->result, error));
    return replace ? STATUS_OK : destination_set_aside(&run->destination, &caller_notes, error);
}

static Status begin_again(Run *run, const Resume *resume, Error *error) {
    const History *history = &resume->history;
    bool relabel = false;
    for (Label label = 0; label < LABELS; label++)
        relabel |= !history->same_label[label];
    TRY(destination_claim(&run->destination, true, &caller_notes, error));
    memcpy(run->provenance.run_id, history->run_id, RUN_ID_SIZE);
    run->first_step = run->step = resume->step;
    run->earlier = history->timing;
    run->result = result_new(&run->destination, run->program, &run->provenance);
    return result_continue(run->result, &resume->end, &run->earlier, relabel, error);
}

static Status begin(Run *run, Resume *resume, Error *error) {
    TRY(open_engine(run, resume, error));
    if (run->options->verify)
        TRY(verifier_open(run->program, run->engine, &run->verifier, error));
    if (resume->kind == RESUME_STATE) {
        TRY(resume_load(resume, &run->destination, run->program, &run->engine_options, &run->engine,
                        run->verifier.reference, error));
        if (resume->kind == RESUME_AFRESH) // its checkpoint was damaged
            TRY(engine_start(run->engine, error));
    }
    run->provenance.backend = engine_facts(run->engine)->backend;
    run->provenance.device = engine_facts(run->engine)->device;
    if (resume->kind == RESUME_AFRESH)
        caller_info("%s has no full state to resume from, so it starts again at step 0",
                    run->destination.result.path);
    if (resume->kind == RESUME_STATE)
        TRY(begin_again(run, resume, error));
    else
        TRY(begin_afresh(run, run->options->force, error));
    run->recorder = recorder_new(run->program, run->engine, run->result);
    run->monitor = monitor_start(run->program, run->engine, run->recorder);
    if (resume->kind == RESUME_STATE)
        run->monitor.watch = resume->watch;
    return STATUS_OK;
}

static void show_summary(const Run *run) {
    const Program *program = run->program;
    const Monitor *monitor = &run->monitor;
    int64_t step = monitor->step < 0 ? run->step : monitor->step;
    const char **names = memory_new((size_t)program->series_count, sizeof *names);
    for (int i = 0; i < program->series_count; i++)
        names[i] = program->series[i].name;
    caller_show_summary(&(cusim_summary){
        .output = run->destination.result.path,
        .status = run_status_names[run->status],
        .backend = run->provenance.backend,
        .device = run->provenance.device,
        .ranks = ranks_count(),
        .frames = result_end(run->result)->counts.of[TABLE_FRAMES],
        .step = step,
        .time = monitor->step < 0 ? engine_now(run->engine).time : monitor->time,
        .series_count = program->series_count,
        .series_names = names,
        .series = monitor->step < 0 ? NULL : monitor->series,
        .compile_seconds = run->own.of[TIMING_COMPILE],
        .update_seconds = run->own.of[TIMING_UPDATE],
        .reduce_seconds = run->own.of[TIMING_REDUCE],
        .output_seconds = run->own.of[TIMING_OUTPUT],
        .wall_seconds = run->own.of[TIMING_WALL],
        .cell_updates_per_second = run->own.of[TIMING_RATE],
    });
    free((void *)names);
}

static Status perform(Run *run, Error *error) {
    const Condition *until = &run->program->until;
    Resume resume = {0};
    TRY(destination_claim(&run->destination, false, &caller_notes, error));
    if (run->options->resume)
        TRY(resume_survey(&run->destination, run->program, &run->provenance, &resume, error));
    if (resume.kind == RESUME_FINISHED) {
        caller_show_summary(&(cusim_summary){.output = run->destination.result.path});
        return recheck_expectations(&resume, &run->destination, run->program, &run->engine_options,
                                    error);
    }
    TRY(begin(run, &resume, error));
    TRY(run_loop(run, error));
    if (run->status == RUN_FINISHED && until->holds != NO_NODE && !run->monitor.until_holds)
        notes_send(&caller_notes, NOTE_WARNING, until->place,
                   "the run reached its last step before \"%s\" held", until->text);
    run->own.of[TIMING_WALL] = clock_seconds() - run->started;
    show_summary(run);
    TRY(verifier_verdict(&run->verifier, error));
    TRY(monitor_verdict(&run->monitor, run->status == RUN_FINISHED, error));
    if (run->status == RUN_INTERRUPTED)
        return error_set(error, STATUS_STOPPED, "stopped at step %" PRId64, run->step);
    return STATUS_OK;
}

static Status run_config(const cusim_config *config, const cusim_options *engine_options,
                         const cusim_run_options *options, Error *error) {
    Loaded loaded = {0};
    Run run = {.options = options,
               .started = clock_seconds() - options->spent_seconds,
               .program = &loaded.program,
               .destination.lock = -1};
    Status status;
    TRY_OR_CLEAN(load_options(engine_options, &run.engine_options, error));
    TRY_OR_CLEAN(load_run(config, options, &caller_notes, &loaded, error));
    run.destination = destination_name(loaded.output);
    run.provenance = describe(&loaded.model);
    stop_watch((StopPolicy){signalled, options->exits_on_stop});
    status = perform(&run, error);
done:
    monitor_free(&run.monitor);
    recorder_free(run.recorder);
    result_close(run.result);
    verifier_close(&run.verifier);
    engine_close(run.engine);
    destination_release(&run.destination);
    loaded_free(&loaded);
    return status;
}

cusim_status cusim_run(const cusim_config *config, const cusim_options *options,
                       const cusim_run_options *run, cusim_error *error) {
    Caller caller;
    caller_enter(&caller, run);
    bool alone = !hdf5_is_thread_safe();
    if (alone)
        hdf5_lock();
    Status status = run_config(config, options, caller.listener, &caller.error);
    if (alone)
        hdf5_unlock();
    return caller_leave(&caller, status, error);
}
