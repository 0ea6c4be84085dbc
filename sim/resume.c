#include "sim/resume.h"

#include "base/numbers.h"
#include "sim/caller.h"
#include "sim/cells.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_missing(const char *path) {
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static int64_t last_frame_step(const Resume *resume) {
    return resume->history.end.last_step[TABLE_FRAMES];
}

static Instant last_frame(const Resume *resume) {
    return result_last(&resume->history.end, TABLE_FRAMES);
}

Instant resume_instant(const Resume *resume) {
    return (Instant){resume->step,
                     resume->has_checkpoint ? resume->checkpoint.time : last_frame(resume).time};
}

static void pass_over_checkpoint(Resume *resume, const Error *cause) {
    caller_warning("not using the checkpoint: %s", cause->message);
    resume->has_checkpoint = false;
}

static Status read_checkpoint(const char *path, Resume *resume, Error *error) {
    const CheckpointHeader *header = &resume->checkpoint;
    TRY(checkpoint_read_header(path, &resume->checkpoint, error));
    if (strcmp(header->run_id, resume->history.run_id) != 0)
        return error_set(error, STATUS_INPUT, "%s belongs to another run", path);
    if (!checkpoint_follows(header, &resume->history.end.counts))
        return error_set(error, STATUS_INPUT, "the result lacks entries that came before %s", path);
    return STATUS_OK;
}

// Settles the kind and the step, from the states that are still trusted.
static Status choose_state(const char *path, const Program *program, Resume *resume, Error *error) {
    int64_t frame = history_frames_are_full(program) ? last_frame_step(resume) : -1;
    resume->has_checkpoint &= resume->checkpoint.step >= frame;
    resume->step = resume->has_checkpoint ? resume->checkpoint.step : frame;
    resume->kind = resume->step < 0 ? RESUME_AFRESH : RESUME_STATE;
    if (resume->history.status == RUN_FINISHED && resume->step < last_frame_step(resume))
        return error_set(error, STATUS_INPUT,
                         "cannot extend %s: it left no full state. Its frames omit fields or cells "
                         "(output.fields, output.stride), and no checkpoint of its last step is "
                         "left; a `checkpoint` group in the config keeps one",
                         path);
    // Frames past the saved state are dropped, and would not be computed again.
    int64_t reached = greatest(resume->step, last_frame_step(resume));
    if (resume->kind == RESUME_STATE && reached > program->schedule.steps)
        return error_set(error, STATUS_INPUT,
                         "cannot resume %s: it has reached step %" PRId64
                         ", and time.steps or time.end asks for only %" PRId64,
                         path, reached, program->schedule.steps);
    double time = fmax(resume_instant(resume).time, last_frame(resume).time);
    if (resume->kind == RESUME_STATE && schedule_ends_by_time(&program->schedule) &&
        time - program->schedule.end > schedule_resolution(&program->schedule, time))
        return error_set(error, STATUS_INPUT,
                         "cannot resume %s: it has reached t = %.10g, and time.end is only %.10g",
                         path, time, program->schedule.end);
    return STATUS_OK;
}

// A run that finished short of its plan met its `until`, which more steps do not change.
static bool nothing_left(const Program *program, const Resume *resume) {
    Schedule planned = program->schedule;
    planned.steps = resume->history.planned_steps;
    planned.end = resume->history.planned_end;
    return resume->history.status == RUN_FINISHED &&
           (schedule_has_ended(&program->schedule, last_frame(resume)) ||
            !schedule_has_ended(&planned, last_frame(resume)));
}

static Status survey_alone(const Destination *destination, const Program *program,
                           const Provenance *provenance, Resume *resume, Error *error) {
    const char *path = destination->result.path, *checkpoint = destination->checkpoint.path;
    if (is_missing(path))
        return STATUS_OK;
    TRY(history_read(path, program, provenance, &resume->history, error));
    resume->has_checkpoint = !is_missing(checkpoint);
    if (resume->has_checkpoint && read_checkpoint(checkpoint, resume, error) != STATUS_OK)
        pass_over_checkpoint(resume, error);
    if (strcmp(resume->history.failure, VERIFY_FAILURE) == 0) {
        caller_warning("%s failed --verify, so no state that it saved can be trusted", path);
        resume->kind = RESUME_AFRESH;
        return STATUS_OK;
    }
    if (!nothing_left(program, resume))
        return choose_state(path, program, resume, error);
    resume->kind = RESUME_FINISHED;
    resume->step = last_frame_step(resume);
    caller_info("%s finished at step %" PRId64 ", so there is nothing to do", path,
                last_frame_step(resume));
    return STATUS_OK;
}

Status resume_survey(const Destination *destination, const Program *program,
                     const Provenance *provenance, Resume *resume, Error *error) {
    *resume = (Resume){0};
    TRY(ranks_agree(ranks_self() == 0
                        ? survey_alone(destination, program, provenance, resume, error)
                        : STATUS_OK,
                    error));
    TRY(ranks_broadcast(resume, sizeof *resume, error));
    // A kill just after the end can leave an earlier checkpoint behind.
    if (resume->kind != RESUME_FINISHED || !resume->has_checkpoint ||
        resume->checkpoint.step >= resume->step)
        return STATUS_OK;
    resume->has_checkpoint = false;
    return destination_remove_checkpoint(destination, resume->history.run_id, error);
}

static Status load_engine(const Resume *resume, const Destination *destination,
                          const Program *program, Engine *engine, double *saved, Error *error) {
    CellSink sink = cells_into_engine(engine);
    if (resume->has_checkpoint)
        return checkpoint_load(destination->checkpoint.path, program, &resume->checkpoint, &sink,
                               saved, error);
    int64_t frame = resume->history.end.counts.of[TABLE_FRAMES] - 1;
    return ranks_agree(
        history_load_frame(destination->result.path, program, frame, &sink, saved, error), error);
}

// Growth counts from the start of the whole run. Samples 0, 1, 2, 4 and so on tell where each field
// began, and the last three whether it grows steadily.
static Status recall_growth(Resume *resume, const char *path, const Program *program,
                            Error *error) {
    double *series = memory_new((size_t)program->series_count, sizeof *series);
    Status status = STATUS_OK;
    int64_t count = resume->end.counts.of[TABLE_SAMPLES];
    for (int64_t entry = 0; entry < count;
         entry = greatest(entry + 1, least(2 * entry, count - 3))) {
        int64_t step = 0;
        TRY_OR_CLEAN(history_sample(path, program, entry, &step, series, error));
        blow_up_note(&resume->watch, program, step, series);
    }
done:
    free(series);
    return status;
}

// previous() goes on from a sample before the step; one at the step itself is taken again.
static Status position_engines(Resume *resume, const char *path, const Program *program,
                               Engine *const engines[2], const double *saved, Error *error) {
    size_t count = (size_t)program->series_count;
    double *series = memory_new(count, sizeof *series);
    Status status = STATUS_OK;
    if (ranks_self() == 0)
        status = history_seek(path, program, resume->step, &resume->end, series, error);
    if (ranks_self() == 0 && status == STATUS_OK)
        status = recall_growth(resume, path, program, error);
    TRY_OR_CLEAN(ranks_agree(status, error));
    TRY_OR_CLEAN(ranks_broadcast(&resume->end, sizeof resume->end, error));
    TRY_OR_CLEAN(ranks_broadcast(&resume->watch, sizeof resume->watch, error));
    TRY_OR_CLEAN(ranks_broadcast(series, count * sizeof *series, error));
    for (int i = 0; i < 2 && engines[i]; i++)
        engine_resume(engines[i], resume_instant(resume), saved, resume->step > 0 ? series : NULL);
done:
    free(series);
    return status;
}

static Status load_newest(Resume *resume, const Destination *destination, const Program *program,
                          Engine *const engines[2], double *saved, Error *error) {
    const char *path = destination->result.path;
    Status status = load_engine(resume, destination, program, engines[0], saved, error);
    if (status == STATUS_INPUT && resume->has_checkpoint) {
        pass_over_checkpoint(resume, error);
        TRY(choose_state(path, program, resume, error));
        if (resume->kind == RESUME_AFRESH)
            return STATUS_OK;
        status = load_engine(resume, destination, program, engines[0], saved, error);
    }
    TRY(status);
    if (engines[1])
        TRY(load_engine(resume, destination, program, engines[1], saved, error));
    caller_info("resuming %s at step %" PRId64 ", from its %s", path, resume->step,
                resume->has_checkpoint ? "checkpoint" : "last frame");
    if (resume->history.status == RUN_DIVERGED && !resume->history.records_failure)
        caller_warning("%s had diverged or failed --verify, so its saved state may be wrong", path);
    if (!resume->history.same_label[LABEL_VERSION])
        caller_warning("another version of cusim began %s, so its last bits may differ from those "
                       "of an uninterrupted run",
                       path);
    return position_engines(resume, path, program, engines, saved, error);
}

static Status load_last(Resume *resume, const Destination *destination, const Program *program,
                        Engine *const engines[2], double *saved, Error *error) {
    resume->has_checkpoint &= !history_frames_are_full(program);
    TRY(load_engine(resume, destination, program, engines[0], saved, error));
    return position_engines(resume, destination->result.path, program, engines, saved, error);
}

typedef Status Load(Resume *resume, const Destination *destination, const Program *program,
                    Engine *const engines[2], double *saved, Error *error);

static Status load_or_unpack(Load *load, Resume *resume, const Destination *destination,
                             const Program *program, EngineOptions options, Engine **engine,
                             Engine *reference, Error *error) {
    double *saved = memory_new((size_t)program->saved_count, sizeof *saved);
    Status status =
        load(resume, destination, program, (Engine *[]){*engine, reference}, saved, error);
    if (status != STATUS_MACHINE || !engine_packs(*engine))
        goto done;
    options.whole_fields = true;
    engine_close(*engine);
    TRY_OR_CLEAN(engine_open(program, &options, &caller_notes, engine, error));
    status = load(resume, destination, program, (Engine *[]){*engine, reference}, saved, error);
done:
    free(saved);
    return status;
}

Status resume_load(Resume *resume, const Destination *destination, const Program *program,
                   const EngineOptions *options, Engine **engine, Engine *reference, Error *error) {
    return load_or_unpack(load_newest, resume, destination, program, *options, engine, reference,
                          error);
}

Status resume_load_last(Resume *resume, const Destination *destination, const Program *program,
                        const EngineOptions *options, Engine **engine, Error *error) {
    return load_or_unpack(load_last, resume, destination, program, *options, engine, NULL, error);
}
