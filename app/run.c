// `cusim run`: sets a run up, afresh or from what an earlier one left, and reports how it ended.
#include "app/commands.h"
#include "app/load.h"
#include "app/report.h"
#include "app/summary.h"
#include "base/clock.h"
#include "base/stop.h"
#include "sim/loop.h"
#include "sim/recheck.h"
#include "sim/signals.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

static Provenance describe(const Model *model) {
    return (Provenance){.labels = {[LABEL_VERSION] = CUSIM_VERSION,
                                   [LABEL_TITLE] = model->title,
                                   [LABEL_CONFIG] = model->text,
                                   [LABEL_OVERRIDES] = model->overrides,
                                   [LABEL_INPUTS] = model->inputs}};
}

static Status draw_run_id(Provenance *provenance, Error *error) {
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        return error_set(error, STATUS_MACHINE, "cannot get random bytes: %s", strerror(errno));
    (void)snprintf(provenance->run_id, RUN_ID_SIZE, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return STATUS_OK;
}

static bool signalled(void) {
    return signals_received() != 0;
}

static Status open_engine(Run *run, int64_t first_step, bool whole_fields, Error *error) {
    EngineOptions options = run->options->engine;
    options.first_step = first_step;
    options.most_seconds = run->options->max_wall;
    options.overlap_frames = recorder_wants_overlap(run->program);
    options.whole_fields = whole_fields;
    engine_close(run->engine);
    TRY(engine_open(run->program, &options, &report_notes, &run->engine, error));
    stop_watch(NULL); // from here on, giving up on a kernel would lose the state that a stop saves
    run->provenance.backend = engine_facts(run->engine)->backend;
    run->provenance.device = engine_facts(run->engine)->device;
    return STATUS_OK;
}

static Status load_state(Run *run, Resume *resume, Error *error) {
    Engine *engines[] = {run->engine, run->verifier.reference};
    Status status = resume_load(resume, &run->destination, run->program, engines, error);
    if (status != STATUS_MACHINE || !engine_packs(run->engine))
        return status;
    TRY(open_engine(run, resume->step, true, error));
    engines[0] = run->engine;
    return resume_load(resume, &run->destination, run->program, engines, error);
}

// Nothing is written, and no earlier result is moved, until all input has been read.
static Status begin_afresh(Run *run, bool replace, Error *error) {
    TRY(engine_start(run->engine, error));
    if (run->verifier.reference)
        TRY(engine_start(run->verifier.reference, error));
    TRY(ranks_agree(draw_run_id(&run->provenance, error), error));
    TRY(destination_claim(&run->destination, true, &report_notes, error));
    run->result = result_new(&run->destination, run->program, &run->provenance);
    TRY(result_create(run->result, error));
    return replace ? STATUS_OK : destination_set_aside(&run->destination, &report_notes, error);
}

static Status begin_again(Run *run, const Resume *resume, Error *error) {
    const History *history = &resume->history;
    bool relabel = false;
    for (Label label = 0; label < LABELS; label++)
        relabel |= !history->same_label[label];
    TRY(destination_claim(&run->destination, true, &report_notes, error));
    memcpy(run->provenance.run_id, history->run_id, RUN_ID_SIZE);
    run->first_step = run->step = resume->step;
    run->earlier = history->timing;
    run->result = result_new(&run->destination, run->program, &run->provenance);
    return result_continue(run->result, &resume->end, &run->earlier, relabel, error);
}

static Status begin(Run *run, Resume *resume, Error *error) {
    TRY(open_engine(run, resume->kind == RESUME_STATE ? resume->step : 0, false, error));
    if (run->options->verify)
        TRY(verifier_open(run->program, &run->verifier, error));
    if (resume->kind == RESUME_STATE)
        TRY(load_state(run, resume, error));
    if (resume->kind == RESUME_AFRESH)
        report_info("%s has no full state to resume from, so it starts again at step 0",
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

static void print_summary(const Run *run) {
    const Program *program = run->program;
    const Monitor *monitor = &run->monitor;
    int64_t step = monitor->step < 0 ? run->step : monitor->step;
    summary_print(&(Summary){
        .output = run->destination.result.path,
        .status = run_status_names[run->status],
        .backend = run->provenance.backend,
        .device = run->provenance.device,
        .ranks = ranks_count(),
        .frames = result_end(run->result)->counts.of[TABLE_FRAMES],
        .step = step,
        .time = program_time(program, step),
        .series = program->series,
        .series_count = program->series_count,
        .values = monitor->step < 0 ? NULL : monitor->series,
        .timing = run->own,
    });
}

static Status perform(Run *run, Error *error) {
    const Condition *until = &run->program->until;
    Resume resume = {0};
    TRY(destination_claim(&run->destination, false, &report_notes, error));
    if (run->options->resume)
        TRY(resume_survey(&run->destination, run->program, &run->provenance, &resume, error));
    if (resume.kind == RESUME_FINISHED)
        return recheck_expectations(&resume, &run->destination, run->program, &run->options->engine,
                                    error);
    TRY(begin(run, &resume, error));
    TRY(run_loop(run, error));
    if (run->status == RUN_FINISHED && until->holds != NO_NODE && !run->monitor.until_holds)
        notes_send(&report_notes, NOTE_WARNING, until->place,
                   "the run reached its last step before \"%s\" held", until->text);
    run->own.of[TIMING_WALL] = clock_seconds() - run->options->started;
    print_summary(run);
    TRY(verifier_verdict(&run->verifier, error));
    return monitor_verdict(&run->monitor, run->status == RUN_FINISHED, error);
}

Status command_run(const Options *options, bool *interrupted, Error *error) {
    Simulation simulation = {0};
    Run run = {.options = options, .program = &simulation.program, .destination.lock = -1};
    Status status;
    TRY_OR_CLEAN(simulation_load(options, &simulation, error));
    run.destination = destination_name(simulation.output);
    run.provenance = describe(&simulation.model);
    stop_watch(signalled);
    status = perform(&run, error);
    *interrupted = status == STATUS_OK && run.status == RUN_INTERRUPTED;
done:
    monitor_free(&run.monitor);
    recorder_free(run.recorder);
    result_close(run.result);
    verifier_close(&run.verifier);
    engine_close(run.engine);
    destination_release(&run.destination);
    simulation_free(&simulation);
    return status;
}
