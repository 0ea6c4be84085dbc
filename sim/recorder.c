#include "sim/recorder.h"

#include "base/c_locale.h"
#include "base/clock.h"
#include "sim/cells.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

// A smaller frame is written sooner than a thread is woken; a large one gets a commit of its own.
enum { OVERLAP_BYTES = 1 << 20, LARGE_BYTES = 8 << 20 };
static const double commit_seconds = 1;

// Entries go to the thread once they make a batch, and wait for it up to the backlog. A huge one is
// written from where it is.
enum { BATCH_BYTES = 2 << 20, BACKLOG_BYTES = 256 << 20, HUGE_BYTES = 64 << 20 };

typedef struct {
    Instant *instants;
    double *series; // one row a sample
    int64_t count;
} Samples;

// Work for the result, done in this order. The records' entries follow the samples.
typedef struct {
    Samples samples;
    bool has_frame;
    Instant at;
    bool commit;
    RunStatus status;
    Timing timing;
} Job;

struct Recorder {
    const Program *program;
    Engine *engine;
    double frame_bytes;
    Samples samples;                // not yet in a job
    EntryList *entries;             // likewise, by record
    double entry_bytes;             // of those, on all ranks
    int64_t last_step[MOST_TABLES]; // added
    bool uncommitted;
    double unsaved_bytes; // of entries since the last commit
    Timing timing;        // the latest
    double committed_at;
    double disk_rate;
    bool measuring; // a large frame is on its way to the disk
    bool working, holds_snapshot;
    pthread_t thread;
    atomic_bool job_done;

    // The thread owns these while it works.
    Result *result;
    Job job;
    double *saved;          // the scalars of its frame
    EntryList *job_entries; // they take turns with `entries`, and keep their room
    double job_seconds;     // since the last frame began
    Status status;
    Error error;
};

bool recorder_wants_overlap(const Program *program) {
    return ranks_count() == 1 && layout_planned_entries(program, TABLE_FRAMES) > 2 &&
           layout_entry_bytes(program, TABLE_FRAMES) >= OVERLAP_BYTES;
}

Recorder *recorder_new(const Program *program, Engine *engine, Result *result) {
    Recorder *recorder = memory_new(1, sizeof *recorder);
    recorder->program = program;
    recorder->engine = engine;
    recorder->result = result;
    recorder->frame_bytes = layout_entry_bytes(program, TABLE_FRAMES);
    recorder->entries = memory_new((size_t)program->record_count, sizeof(EntryList));
    recorder->job_entries = memory_new((size_t)program->record_count, sizeof(EntryList));
    recorder->saved = memory_new((size_t)program->saved_count, sizeof(double));
    recorder->committed_at = clock_seconds();
    memcpy(recorder->last_step, result_end(result)->last_step, sizeof recorder->last_step);
    return recorder;
}

static void samples_free(Samples *samples) {
    free(samples->instants);
    free(samples->series);
    *samples = (Samples){0};
}

static Status perform(Recorder *recorder, const Job *job, Error *error) {
    Result *result = recorder->result;
    for (int64_t row = 0; row < job->samples.count; row++)
        TRY(result_add_sample(result, job->samples.instants[row],
                              job->samples.series + row * recorder->program->series_count, error));
    for (int i = 0; i < recorder->program->record_count; i++)
        TRY(result_add_entries(result, i, &recorder->job_entries[i], error));
    if (job->has_frame) {
        CellSource source = cells_of_engine(recorder->engine);
        TRY(result_add_frame(result, job->at, recorder->saved, &source, error));
    }
    return job->commit ? result_commit(result, job->status, &job->timing, error) : STATUS_OK;
}

static void *work(void *context) {
    Recorder *recorder = context;
    c_locale_use();
    double began = clock_seconds();
    recorder->status = perform(recorder, &recorder->job, &recorder->error);
    recorder->job_seconds += clock_seconds() - began;
    samples_free(&recorder->job.samples);
    recorder->job_done = true;
    return NULL;
}

static void join(Recorder *recorder) {
    if (recorder->working)
        (void)pthread_join(recorder->thread, NULL); // fails only for a thread that is not ours
    recorder->working = false;
    if (recorder->holds_snapshot)
        engine_release(recorder->engine);
    recorder->holds_snapshot = false;
    if (recorder->measuring && recorder->job.commit) {
        recorder->disk_rate = recorder->frame_bytes / recorder->job_seconds;
        recorder->measuring = false;
    }
}

static Status finish_job(Recorder *recorder, Error *error) {
    join(recorder);
    if (recorder->status != STATUS_OK)
        *error = recorder->error;
    return recorder->status;
}

// The last job must be finished. The samples and entries so far become part of this one.
static Status start_job(Recorder *recorder, Job job, bool in_background, Error *error) {
    job.samples = recorder->samples;
    recorder->samples = (Samples){0};
    for (int i = 0; i < recorder->program->record_count; i++) {
        EntryList written = recorder->job_entries[i];
        recorder->job_entries[i] = recorder->entries[i];
        recorder->entries[i] = written;
        recorder->entries[i].count = 0;
    }
    recorder->entry_bytes = 0;
    recorder->job = job;
    recorder->job_done = false;
    if (job.commit) {
        recorder->uncommitted = false;
        recorder->unsaved_bytes = 0;
        recorder->timing = job.timing;
        recorder->committed_at = clock_seconds();
    }
    // MPI is for the main thread only.
    recorder->working = in_background && ranks_count() == 1 &&
                        pthread_create(&recorder->thread, NULL, work, recorder) == 0;
    if (recorder->working)
        return STATUS_OK;
    work(recorder);
    return finish_job(recorder, error);
}

void recorder_free(Recorder *recorder) {
    if (!recorder)
        return;
    join(recorder);
    samples_free(&recorder->samples);
    for (int i = 0; i < recorder->program->record_count; i++) {
        entries_free(&recorder->entries[i]);
        entries_free(&recorder->job_entries[i]);
    }
    free(recorder->saved);
    free(recorder->entries);
    free(recorder->job_entries);
    free(recorder);
}

void recorder_add_sample(Recorder *recorder, const Sample *sample) {
    if (sample->step <= recorder->last_step[TABLE_SAMPLES])
        return;
    recorder->last_step[TABLE_SAMPLES] = sample->step;
    recorder->uncommitted = true;
    Samples *samples = &recorder->samples;
    size_t width = (size_t)recorder->program->series_count, row = (size_t)samples->count;
    samples->series = memory_grow(samples->series, row, width * sizeof(double));
    memcpy(samples->series + row * width, sample->series, width * sizeof(double));
    *APPEND(samples->instants, samples->count) = (Instant){sample->step, sample->time};
}

static bool is_busy(const Recorder *recorder) {
    return recorder->working && !recorder->job_done;
}

static Status write_uncopied(Recorder *recorder, RecordEntry entry, Error *error) {
    TRY(recorder_drain(recorder, error));
    EntryList alone = {entry.box, 1, 1, &entry.at.step, &entry.at.time, (char *)entry.cells};
    recorder->status = result_add_entries(recorder->result, entry.record, &alone, &recorder->error);
    return finish_job(recorder, error);
}

Status recorder_add_entry(Recorder *recorder, const RecordEntry *entry, double *waited,
                          Error *error) {
    const Record *record = &recorder->program->records[entry->record];
    int64_t *last_step = &recorder->last_step[TABLE_RECORDS + entry->record];
    if (entry->at.step <= *last_step)
        return STATUS_OK;
    *last_step = entry->at.step;
    recorder->uncommitted = true;
    recorder->unsaved_bytes += record_entry_bytes(record);
    bool huge = record_entry_bytes(record) >= HUGE_BYTES;
    if (!huge) {
        entries_add(&recorder->entries[entry->record], record, entry);
        recorder->entry_bytes += record_entry_bytes(record);
        if (recorder->entry_bytes < (is_busy(recorder) ? BACKLOG_BYTES : BATCH_BYTES))
            return STATUS_OK;
    }
    double began = clock_seconds();
    TRY(finish_job(recorder, error));
    TRY(huge ? write_uncopied(recorder, *entry, error)
             : start_job(recorder, (Job){0}, true, error));
    *waited += clock_seconds() - began;
    return STATUS_OK;
}

// Batches of entries may keep the thread busy for ever, so a commit waits for one of those.
bool recorder_wants_commit(Recorder *recorder) {
    bool is_due =
        recorder->uncommitted && clock_seconds() - recorder->committed_at >= commit_seconds;
    if (is_busy(recorder))
        return is_due && !recorder->job.has_frame && !recorder->job.commit;
    join(recorder);
    return is_due || recorder->status != STATUS_OK;
}

Status recorder_add_frame(Recorder *recorder, int64_t step, const Timing *timing, Error *error) {
    if (step <= recorder->last_step[TABLE_FRAMES])
        return STATUS_OK;
    TRY(finish_job(recorder, error));
    TRY(engine_saved_scalars(recorder->engine, recorder->saved, error));
    TRY(engine_snapshot(recorder->engine, SNAPSHOT_FRAME, error));
    recorder->last_step[TABLE_FRAMES] = step;
    recorder->uncommitted = true;
    bool large = recorder->frame_bytes >= LARGE_BYTES;
    // Ranks must all decide alike, so with several the clock has no say here.
    bool commit = step == 0 || large || (ranks_count() == 1 && recorder_wants_commit(recorder));
    bool overlap = engine_facts(recorder->engine)->overlap_frames;
    recorder->holds_snapshot = true;
    recorder->job_seconds = 0;
    recorder->measuring = large;
    Job frame = {.has_frame = true,
                 .at = engine_now(recorder->engine),
                 .commit = commit && overlap,
                 .timing = *timing};
    TRY(start_job(recorder, frame, overlap, error));
    return commit && !overlap ? recorder_commit(recorder, RUN_RUNNING, timing, error) : STATUS_OK;
}

Status recorder_commit(Recorder *recorder, RunStatus status, const Timing *timing, Error *error) {
    TRY(finish_job(recorder, error));
    return start_job(recorder, (Job){.commit = true, .status = status, .timing = *timing}, true,
                     error);
}

Status recorder_drain(Recorder *recorder, Error *error) {
    TRY(finish_job(recorder, error));
    return start_job(recorder, (Job){0}, false, error);
}

void recorder_salvage(Recorder *recorder) {
    Error ignored; // the first failure is the one to tell
    if (recorder->uncommitted && recorder->last_step[TABLE_FRAMES] >= 0 &&
        recorder_commit(recorder, RUN_RUNNING, &recorder->timing, &ignored) == STATUS_OK)
        join(recorder);
}

double recorder_unsaved_bytes(const Recorder *recorder) {
    return recorder->unsaved_bytes;
}

double recorder_disk_rate(const Recorder *recorder) {
    return recorder->disk_rate;
}
