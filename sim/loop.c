#include "sim/loop.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "io/checkpoint.h"
#include "sim/caller.h"
#include "sim/cells.h"
#include "sim/deadline.h"
#include "sim/pacer.h"
#include "sim/records.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Run *run;
    Records records;
    Pacer pacer;
    double lap_began, lap_output; // the clock and the time spent on output, as the chunk began
    double checkpointed_at;
    double checkpoint_seconds; // that the last one took; 0 before the first
    int64_t checkpoint_step;   // of the last one that this process wrote, or -1
    bool abandoned; // the current step was not visited, as the reference has not reached it
} Loop;

static bool falls_on(int64_t step, int64_t every) {
    return every > 0 && step % every == 0;
}

static double grid_cells(const Program *program) {
    Box grid = grid_box(&program->grid);
    return (double)box_cells(&grid);
}

// Waits for the device, and gives the timing of the whole run, earlier processes included.
static Status measure(Run *run, Timing *total, Error *error) {
    EngineTimes times;
    TRY(engine_times(run->engine, &times, error));
    double *own = run->own.of, *sum = total->of;
    const double *earlier = run->earlier.of;
    double updates = grid_cells(run->program) * (double)(run->step - run->first_step);
    own[TIMING_COMPILE] = times.compile;
    own[TIMING_UPDATE] = times.update;
    own[TIMING_REDUCE] = times.reduce;
    own[TIMING_WALL] = clock_seconds() - run->started;
    own[TIMING_RATE] = times.update > 0 ? updates / times.update : 0;
    for (int kind = 0; kind < TIMINGS; kind++)
        sum[kind] = earlier[kind] + own[kind];
    updates += earlier[TIMING_RATE] * earlier[TIMING_UPDATE];
    sum[TIMING_RATE] = sum[TIMING_UPDATE] > 0 ? updates / sum[TIMING_UPDATE] : 0;
    return STATUS_OK;
}

// Time on output is time for which stepping had to wait.
static void charge_output(Run *run, double since) {
    run->own.of[TIMING_OUTPUT] += clock_seconds() - since;
}

// The samples before an entry's step are ready by now, and none may follow one that has diverged.
static Status write_entry(void *context, const RecordEntry *entry, Error *error) {
    Run *run = context;
    verifier_note_entry(&run->verifier, entry);
    TRY(monitor_collect(&run->monitor, false, error));
    if (monitor_diverged(&run->monitor) && entry->at.step > run->monitor.step)
        return STATUS_OK;
    return recorder_add_entry(run->recorder, entry, &run->own.of[TIMING_OUTPUT], error);
}

static Status write_frame(Run *run, Error *error) {
    Timing timing;
    TRY(measure(run, &timing, error));
    if (run->verifier.reference) {
        TRY(recorder_drain(run->recorder, error));
        TRY(verifier_compare(&run->verifier, run->engine, run->step, error));
    }
    TRY(monitor_check_frame(&run->monitor, error));
    double began = clock_seconds();
    TRY(recorder_add_frame(run->recorder, run->step, &timing, error));
    charge_output(run, began);
    return STATUS_OK;
}

// With `wait`, returns when all samples and frames so far are on disk.
static Status commit(Run *run, RunStatus status, bool wait, Error *error) {
    Timing timing;
    TRY(measure(run, &timing, error));
    double began = clock_seconds();
    TRY(recorder_commit(run->recorder, status, &timing, error));
    if (wait)
        TRY(recorder_drain(run->recorder, error));
    charge_output(run, began);
    return STATUS_OK;
}

// A result that was harmed may lack the entries before this checkpoint, and then only the last one
// can resume it. So that is kept too.
static Status save_state(Loop *loop, Error *error) {
    Run *run = loop->run;
    double began = clock_seconds();
    TRY(destination_protect_checkpoint(&run->destination,
                                       result_harm(run->result) ? "" : run->provenance.run_id,
                                       &caller_notes, error));
    CheckpointHeader header = checkpoint_header(
        engine_now(run->engine), &result_end(run->result)->counts, run->provenance.run_id);
    CellSource source = cells_of_engine(run->engine);
    TRY(engine_snapshot(run->engine, SNAPSHOT_STATE, error));
    double *saved = memory_new((size_t)run->program->saved_count, sizeof *saved);
    Status status = engine_saved_scalars(run->engine, saved, error);
    if (status == STATUS_OK)
        status = checkpoint_write(&run->destination.checkpoint, run->program, &header, saved,
                                  &source, error);
    free(saved);
    engine_release(run->engine);
    charge_output(run, began);
    loop->checkpoint_step = run->step;
    loop->checkpointed_at = clock_seconds();
    loop->checkpoint_seconds = loop->checkpointed_at - began;
    return status;
}

// The result is committed first: a checkpoint must never be ahead of it. After harm, the run is
// about to stop, and writes one then.
static Status write_checkpoint(Loop *loop, Error *error) {
    Run *run = loop->run;
    TRY(monitor_collect(&run->monitor, true, error));
    TRY(records_finish(&loop->records, error));
    if (monitor_diverged(&run->monitor) || run->verifier.failed ||
        loop->checkpoint_step == run->step)
        return STATUS_OK;
    TRY(commit(run, RUN_RUNNING, true, error));
    return result_harm(run->result) ? STATUS_OK : save_state(loop, error);
}

static RunStatus status_now(const Run *run) {
    if (monitor_diverged(&run->monitor) || run->verifier.failed)
        return RUN_DIVERGED;
    bool ended = run->monitor.until_holds ||
                 schedule_has_ended(&run->program->schedule, engine_now(run->engine));
    return ended ? RUN_FINISHED : RUN_RUNNING;
}

// Does what the schedule has for the current step. `wrote` is set if that may have taken a while.
static Status visit(Loop *loop, bool sample, bool *wrote, Error *error) {
    Run *run = loop->run;
    const Schedule *schedule = &run->program->schedule;
    Monitor *monitor = &run->monitor;
    int64_t step = run->step;
    Instant now = engine_now(run->engine);
    if (sample || schedule_has_sample(schedule, now))
        TRY(monitor_sample(monitor, step, error));
    TRY(records_take(&loop->records, error));
    TRY(verifier_take_entries(&run->verifier, error));
    if (monitor->until_holds || schedule_has_frame(schedule, now)) {
        *wrote = true;
        TRY(monitor_collect(monitor, true, error));
        TRY(records_finish(&loop->records, error));
        if (!monitor_diverged(monitor) || monitor->step == step)
            TRY(write_frame(run, error));
    }
    if (step > run->first_step && falls_on(step, schedule->checkpoint_every) &&
        status_now(run) == RUN_RUNNING) {
        *wrote = true;
        TRY(write_checkpoint(loop, error));
    }
    return STATUS_OK;
}

static int64_t steps_to_next_visit(const Schedule *schedule, int64_t step) {
    const int64_t periods[] = {schedule->samples.every, schedule->frames.every,
                               schedule->checkpoint_every};
    int64_t steps = schedule->steps - step;
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        if (periods[i] > 0)
            steps = least(steps, periods[i] - step % periods[i]);
    return steps;
}

static bool out_of_time(const Loop *loop, double now) {
    const Run *run = loop->run;
    const Program *program = run->program;
    Deadline deadline = {
        .limit = run->options->max_wall,
        .chunk_seconds = pacer_seconds(&loop->pacer),
        .state_bytes =
            grid_cells(program) * program->state_count * (double)cell_size(program->precision),
        .frame_bytes = layout_entry_bytes(program, TABLE_FRAMES),
        .entry_bytes = recorder_unsaved_bytes(run->recorder),
        .checkpoint_seconds = loop->checkpoint_seconds,
        .disk_rate = recorder_disk_rate(run->recorder),
    };
    return deadline.limit > 0 && now - run->started >= deadline_last_start(&deadline);
}

// The reference may take minutes over one fused pass, so it is left behind if the run must stop.
static Status follow_with_reference(Loop *loop, int64_t steps, Error *error) {
    for (int64_t left = steps; left > 0 && !loop->abandoned; left--) {
        uint64_t stop = caller_signal() || out_of_time(loop, clock_seconds());
        TRY(ranks_maximum(&stop, 1, error));
        loop->abandoned = stop && left > 1;
        if (!loop->abandoned)
            TRY(engine_advance(loop->run->verifier.reference, 1, error));
    }
    return STATUS_OK;
}

static Status submit_chunk(Loop *loop, Error *error) {
    Run *run = loop->run;
    bool wrote = false;
    for (int64_t left = loop->pacer.chunk; left > 0 && !wrote && status_now(run) == RUN_RUNNING;) {
        int64_t distance = least(steps_to_next_visit(&run->program->schedule, run->step),
                                 records_steps_to_next(&loop->records));
        if (distance > left && left < loop->pacer.chunk)
            break; // ending here, at a visit, cuts no pass in two
        Status status = engine_advance(run->engine, least(distance, left), error);
        int64_t steps = engine_now(run->engine).step - run->step;
        run->step += steps;
        left -= steps;
        if (status == STATUS_NUMBERS)
            return monitor_halt(&run->monitor, error);
        TRY(status);
        if (run->verifier.reference)
            TRY(follow_with_reference(loop, steps, error));
        if (loop->abandoned)
            break;
        if (steps == distance || schedule_varies(&run->program->schedule))
            TRY(visit(loop, false, &wrote, error));
    }
    return STATUS_OK;
}

// What the ranks settle between chunks, each as the greatest of their own values.
enum {
    LAP_MICROSECONDS,
    LAP_SIGNAL,
    LAP_OUT_OF_TIME,
    LAP_CHECKPOINT,
    LAP_COMMIT,
    LAP_HARM,
    LAP_ITEMS
};

static Status look_around(Loop *loop, uint64_t lap[LAP_ITEMS], Error *error) {
    Run *run = loop->run;
    double now = clock_seconds(), minutes = run->program->schedule.checkpoint_minutes;
    double output = run->own.of[TIMING_OUTPUT];
    lap[LAP_MICROSECONDS] =
        (uint64_t)(1e6 * fmax(0, now - loop->lap_began - (output - loop->lap_output)));
    lap[LAP_SIGNAL] = (uint64_t)caller_signal();
    lap[LAP_OUT_OF_TIME] = out_of_time(loop, now);
    lap[LAP_CHECKPOINT] = minutes > 0 && now - loop->checkpointed_at >= 60 * minutes;
    lap[LAP_COMMIT] = recorder_wants_commit(run->recorder);
    lap[LAP_HARM] = result_harm(run->result) != NULL;
    loop->lap_began = now;
    loop->lap_output = output;
    return ranks_maximum(lap, LAP_ITEMS, error);
}

static void show_progress(const Run *run) {
    const Program *program = run->program;
    const Schedule *schedule = &program->schedule;
    caller_show_progress(
        &(cusim_progress){.step = run->step,
                          .steps = schedule_ends_by_time(schedule) ? 0 : schedule->steps,
                          .fraction = schedule_progress(schedule, engine_now(run->engine)),
                          .may_end_sooner = program->until.holds != NO_NODE,
                          .cells = grid_cells(program)});
}

static Status run_chunk(Loop *loop, Error *error) {
    Run *run = loop->run;
    int64_t from = run->step;
    TRY(submit_chunk(loop, error));
    TRY(engine_pace(run->engine, error));
    TRY(records_collect(&loop->records, error));
    TRY(monitor_collect(&run->monitor, false, error));
    run->status = status_now(run);
    if (run->status != RUN_RUNNING && !loop->abandoned)
        return STATUS_OK;
    uint64_t lap[LAP_ITEMS];
    TRY(look_around(loop, lap, error));
    pacer_adjust(&loop->pacer, run->step - from, 1e-6 * (double)lap[LAP_MICROSECONDS]);
    if (run->verifier.reference) // it must check the passes that a run without it would make
        loop->pacer.chunk = greatest(loop->pacer.chunk, loop->pacer.depth);
    show_progress(run);
    if (lap[LAP_HARM]) {
        run->status = RUN_INTERRUPTED;
    } else if (lap[LAP_SIGNAL] || lap[LAP_OUT_OF_TIME] || loop->abandoned) {
        caller_info("stopping at step %" PRId64 " for %s; --resume continues", run->step,
                    lap[LAP_SIGNAL] ? caller_signal_name((int)lap[LAP_SIGNAL]) : "--max-wall");
        run->status = RUN_INTERRUPTED;
    } else if (lap[LAP_CHECKPOINT]) {
        TRY(write_checkpoint(loop, error));
    } else if (lap[LAP_COMMIT]) {
        TRY(commit(run, RUN_RUNNING, false, error));
    }
    run->status = run->status == RUN_RUNNING ? status_now(run) : run->status;
    return STATUS_OK;
}

// On one line, and without the advice that follows a divergence.
static void record_failure(const Run *run) {
    Error verdict = {.message = VERIFY_FAILURE};
    if (!run->verifier.failed &&
        monitor_verdict(&run->monitor, run->status == RUN_FINISHED, &verdict) == STATUS_OK)
        return;
    Text failure = {0};
    char *rest = verdict.message;
    do
        text_printf(&failure, "%s%s", failure.length ? "; " : "", strsep(&rest, "\n"));
    while (rest && run->status == RUN_FINISHED);
    result_set_failure(run->result, text_string(&failure));
    text_free(&failure);
}

static Status report_harm(Loop *loop, Error *error) {
    const Run *run = loop->run;
    Text message = {0};
    text_printf(&message, "%s %s during the run, which has stopped at step %" PRId64,
                run->destination.result.path, result_harm(run->result), run->step);
    if (run->status == RUN_DIVERGED)
        text_add(&message, ", and had diverged");
    else if (loop->checkpoint_step == run->step || save_state(loop, error) == STATUS_OK)
        text_printf(&message, "\nIts fields are in %s, which can serve as initial data.",
                    run->destination.checkpoint.path);
    else
        text_printf(&message, "\nIt has no checkpoint: %s", error->message);
    error_fill(error, STATUS_MACHINE, (Place){0}, "%s", text_string(&message));
    text_free(&message);
    return STATUS_MACHINE;
}

// The status changes last, so that a kill on the way leaves a run that can be resumed.
static Status conclude(Loop *loop, Error *error) {
    Run *run = loop->run;
    bool keep = run->program->schedule.keep_checkpoint;
    TRY(records_finish(&loop->records, error));
    if (run->status == RUN_INTERRUPTED || (run->status == RUN_FINISHED && keep))
        TRY(write_checkpoint(loop, error));
    if (monitor_diverged(&run->monitor))
        run->status = RUN_DIVERGED;
    double began = clock_seconds();
    TRY(recorder_drain(run->recorder, error));
    TRY(monitor_locate(&run->monitor, run->step, error));
    record_failure(run);
    if (run->status != RUN_INTERRUPTED)
        TRY(result_trim(run->result, &caller_notes, error));
    charge_output(run, began);
    TRY(commit(run, run->status, true, error));
    if (result_harm(run->result))
        return report_harm(loop, error);
    if (run->status == RUN_FINISHED && !keep)
        return destination_remove_checkpoint(&run->destination, run->provenance.run_id, error);
    return STATUS_OK;
}

static Status step_to_the_end(Loop *loop, Error *error) {
    Run *run = loop->run;
    // A resumed run takes its last sample again, for previous(), `until` and `expect`.
    bool sampled = result_end(run->result)->last_step[TABLE_SAMPLES] == run->step, wrote;
    TRY(visit(loop, sampled, &wrote, error));
    run->status = status_now(run);
    loop->lap_began = loop->checkpointed_at = clock_seconds();
    loop->lap_output = run->own.of[TIMING_OUTPUT];
    while (run->status == RUN_RUNNING)
        TRY(run_chunk(loop, error));
    return STATUS_OK;
}

Status run_loop(Run *run, Error *error) {
    Loop loop = {.run = run,
                 .records = {run->program, run->engine, write_entry, .context = run},
                 .pacer = pacer_start(engine_facts(run->engine)->depth),
                 .checkpoint_step = -1};
    show_progress(run);
    Status status = step_to_the_end(&loop, error);
    if (status == STATUS_OK)
        return conclude(&loop, error);
    recorder_salvage(run->recorder);
    return status;
}
