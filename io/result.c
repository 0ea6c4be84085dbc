#include "io/result.h"

#include "base/numbers.h"
#include "io/result/archive.h"
#include "io/result/build.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Unused room that a finished file may keep.
static const double spare_share = 0.05, spare_bytes = 512 << 10;

// The numbers of entries that were added since the last commit. Rank 0 alone keeps them.
typedef struct {
    int64_t *steps;
    double *times;
    double *series; // a row each: the series of samples, or the saved scalars of frames
    int64_t count;
} Pending;

struct Result {
    const Destination *destination;
    const Program *program;
    Provenance provenance;
    Timing timing;
    ResultEnd end;
    Counts capacity;
    Pending pending[MOST_TABLES];
    Archive archive;                    // on rank 0
    RawFile raw;                        // the same file, on every rank
    Placement *placements[MOST_TABLES]; // by column, on every rank
    bool published, cells_unsynced;
    bool continued;       // so users may have added to the file
    bool records_failure; // as in the archive
    char failure[FAILURE_SIZE];
    char replaced_run[RUN_ID_SIZE]; // of the file that the first commit replaces
    _Atomic Harm harm;
    bool detached; // after harm, if the file can take no more: entries are only counted
};

double result_bytes(const Program *program) {
    Counts planned = {{0}};
    for (Table table = 0; table < layout_table_count(program); table++)
        if (layout_is_foreseeable(program, table))
            planned.of[table] = layout_planned_entries(program, table);
    return layout_bytes(program, &planned);
}

Result *result_new(const Destination *destination, const Program *program,
                   const Provenance *provenance) {
    Result *result = memory_new(1, sizeof *result);
    *result = (Result){.destination = destination, .program = program, .provenance = *provenance};
    for (Table table = 0; table < layout_table_count(program); table++) {
        result->end.last_step[table] = -1;
        result->placements[table] =
            memory_new((size_t)layout_column_count(program, table), sizeof(Placement));
    }
    return result;
}

static void clear_pending(Result *result) {
    for (Table table = 0; table < MOST_TABLES; table++) {
        free(result->pending[table].steps);
        free(result->pending[table].times);
        free(result->pending[table].series);
        result->pending[table] = (Pending){0};
    }
}

void result_close(Result *result) {
    if (!result)
        return;
    Error ignored; // all that was committed is on disk
    Status closed = raw_close(&result->raw, &ignored);
    (void)closed;
    archive_close(&result->archive);
    clear_pending(result);
    for (Table table = 0; table < MOST_TABLES; table++)
        free(result->placements[table]);
    free(result);
}

const ResultEnd *result_end(const Result *result) {
    return &result->end;
}

void result_set_failure(Result *result, const char *failure) {
    size_t length = strnlen(failure, FAILURE_SIZE - 1);
    while (length > 0 && (failure[length] & 0xC0) == 0x80) // not within a character
        length--;
    (void)snprintf(result->failure, FAILURE_SIZE, "%.*s", (int)length, failure);
}

const char *result_harm(const Result *result) {
    static const char *const words[] = {[HARM_REMOVED] = "was deleted or moved",
                                        [HARM_REPLACED] = "was replaced by another file",
                                        [HARM_CHANGED] = "was written to by another program"};
    return words[result->harm];
}

// On rank 0. Returns whether the open file may still be written. If it has changed, even closing
// it could ruin what the other program has left.
static bool inspect(Result *result, Harm (*check)(const Watch *)) {
    Harm found = result->published ? check(&result->archive.watch) : HARM_NONE;
    if (found > result->harm)
        result->harm = found;
    result->archive.failed |= found == HARM_CHANGED;
    return result->harm != HARM_CHANGED;
}

// Tells every rank what rank 0 has found. Where a server has deleted the file, writes fail, which
// is then no reason to give up the checkpoint.
static Status settle(Result *result, Status mine, Error *error) {
    Status status = ranks_agree(mine, error);
    if (status != STATUS_OK && ranks_self() == 0)
        inspect(result, watch_check_name);
    Harm harm = result->harm;
    TRY(ranks_broadcast(&harm, sizeof harm, error));
    result->harm = harm;
    result->detached |= harm == HARM_CHANGED || (harm && status != STATUS_OK);
    return harm ? STATUS_OK : status;
}

// Tells every rank of the file that rank 0 has opened.
static Status share(Result *result, Error *error) {
    const DraftName *name = &result->destination->result;
    for (Table table = TABLE_FRAMES; table < layout_table_count(result->program); table++) {
        size_t bytes = (size_t)layout_column_count(result->program, table) * sizeof(Placement);
        if (ranks_self() == 0)
            memcpy(result->placements[table], result->archive.placements[table], bytes);
        TRY(ranks_broadcast(result->placements[table], bytes, error));
    }
    result->capacity = result->archive.capacity;
    TRY(ranks_broadcast(&result->capacity, sizeof result->capacity, error));
    result->records_failure = result->archive.records_failure;
    TRY(ranks_broadcast(&result->records_failure, sizeof(bool), error));
    TRY(raw_close(&result->raw, error));
    return raw_share(&result->archive.raw, result->published ? name->path : name->draft,
                     &result->raw, error);
}

static Counts choose_capacity(const Result *result) {
    const ResultEnd *end = &result->end;
    Counts capacity = {{0}};
    for (Table table = 0; table < layout_table_count(result->program); table++)
        capacity.of[table] =
            layout_capacity(result->program, table, end->counts.of[table], result_last(end, table));
    return capacity;
}

static bool has_room(const Archive *archive, const Counts *wanted) {
    for (Table table = 0; table < layout_table_count(archive->tables.program); table++)
        if (archive->capacity.of[table] < wanted->of[table])
            return false;
    return true;
}

static Status open_draft(const Result *result, const Counts *capacity, Archive *archive,
                         Error *error) {
    const DraftName *name = &result->destination->result;
    TRY(build_result(name, result->program, &result->provenance, capacity,
                     result->continued ? result->archive.file : H5I_INVALID_HID, error));
    TRY(archive_open(name->draft, name->path, result->program, archive, error));
    if (!has_room(archive, capacity))
        return error_set(error, STATUS_MACHINE,
                         "cannot write %s: this HDF5 library does not store chunks in a row",
                         name->path);
    return archive_take_over(archive, &result->provenance, &(Counts){{0}}, error);
}

// Replaces the open file by a copy with another capacity. A failure, or harm, leaves it open and
// unchanged.
static Status move_alone(Result *result, const Counts *capacity, Error *error) {
    const Counts *counts = &result->end.counts;
    Archive copy = {0};
    Status status;
    TRY_OR_CLEAN(open_draft(result, capacity, &copy, error));
    TRY_OR_CLEAN(archive_copy(&copy, &result->archive.tables, counts, error));
    TRY_OR_CLEAN(archive_commit(&copy, counts, RUN_RUNNING, "", &result->timing, error));
    if (!inspect(result, watch_check_all) || result->harm)
        goto done;
    TRY_OR_CLEAN(draft_publish(&result->destination->result, error));
    Archive old = result->archive;
    result->archive = copy;
    copy = old;
done:
    archive_close(&copy);
    return status;
}

static Status move(Result *result, const Counts *capacity, Error *error) {
    return settle(result,
                  ranks_self() == 0 && !result->harm ? move_alone(result, capacity, error)
                                                     : STATUS_OK,
                  error);
}

Status result_create(Result *result, Error *error) {
    Counts capacity = choose_capacity(result);
    destination_read_run_id(result->destination, result->replaced_run);
    TRY(ranks_agree(ranks_self() == 0 ? open_draft(result, &capacity, &result->archive, error)
                                      : STATUS_OK,
                    error));
    return share(result, error);
}

static Status continue_alone(Result *result, bool relabel, Error *error) {
    const char *path = result->destination->result.path;
    TRY(archive_open(path, path, result->program, &result->archive, error));
    Counts capacity = choose_capacity(result), needed = capacity;
    for (Table table = 0; table < layout_table_count(result->program); table++)
        if (layout_grows(result->program, table))
            needed.of[table] = result->end.counts.of[table];
    if (relabel || !has_room(&result->archive, &needed))
        return move_alone(result, &capacity, error);
    return archive_take_over(&result->archive, &result->provenance, &result->end.counts, error);
}

Status result_continue(Result *result, const ResultEnd *end, const Timing *timing, bool relabel,
                       Error *error) {
    result->end = *end;
    result->timing = *timing;
    result->published = result->continued = true;
    TRY(ranks_agree(ranks_self() == 0 ? continue_alone(result, relabel, error) : STATUS_OK, error));
    TRY(settle(result, STATUS_OK, error));
    result->detached = result->harm;
    return result->harm ? STATUS_OK : share(result, error);
}

static Status make_room(Result *result, Table table, Error *error) {
    if (result->detached || result->end.counts.of[table] < result->capacity.of[table])
        return STATUS_OK;
    TRY(result_commit(result, RUN_RUNNING, &result->timing, error));
    Counts capacity = choose_capacity(result);
    TRY(move(result, &capacity, error));
    result->detached = result->harm;
    return result->harm ? STATUS_OK : share(result, error);
}

static void count_entry(Result *result, Table table, int64_t step, double time) {
    Pending *pending = &result->pending[table];
    if (ranks_self() == 0) {
        pending->times = memory_grow(pending->times, (size_t)pending->count, sizeof time);
        pending->times[pending->count] = time;
        *APPEND(pending->steps, pending->count) = step;
    }
    result->end.counts.of[table]++;
    result->end.last_step[table] = step;
    result->end.last_time[table] = time;
}

// How many of a table's last data columns hold one number an entry.
static int row_width(const Program *program, Table table) {
    return table == TABLE_SAMPLES  ? program->series_count
           : table == TABLE_FRAMES ? program->saved_count
                                   : 0;
}

static void count_row(Result *result, Table table, Instant at, const double *numbers) {
    Pending *pending = &result->pending[table];
    size_t width = (size_t)row_width(result->program, table), row = (size_t)pending->count;
    if (ranks_self() == 0 && width > 0) {
        pending->series = memory_grow(pending->series, row, width * sizeof *numbers);
        memcpy(pending->series + row * width, numbers, width * sizeof *numbers);
    }
    count_entry(result, table, at.step, at.time);
}

Status result_add_sample(Result *result, Instant at, const double *series, Error *error) {
    TRY(make_room(result, TABLE_SAMPLES, error));
    count_row(result, TABLE_SAMPLES, at, series);
    return STATUS_OK;
}

static Status write_field(Result *result, int output, const CellSource *source, Error *error) {
    const Program *program = result->program;
    Pieces pieces = pieces_start(&source->owned, program->precision);
    Block block = {.first = result->end.counts.of[TABLE_FRAMES], .count = 1};
    Status status = STATUS_OK;
    while (pieces_next(&pieces)) {
        TRY_OR_CLEAN(cells_read_thinned(&pieces, source, program->outputs[output],
                                        program->precision, program->stride, &block.box, error));
        TRY_OR_CLEAN(raw_write(&result->raw, &result->placements[TABLE_FRAMES][output], &block,
                               pieces.cells, error));
    }
done:
    pieces_free(&pieces);
    return status;
}

// Leaves room for at least one entry, or else the result detached.
static Status begin_cells(Result *result, Table table, Error *error) {
    TRY(make_room(result, table, error));
    if (ranks_self() == 0)
        inspect(result, watch_check_time);
    return settle(result, STATUS_OK, error);
}

static Status end_cells(Result *result, Status written, Error *error) {
    TRY(settle(result, written, error));
    if (ranks_self() == 0)
        watch_note_cells(&result->archive.watch);
    return STATUS_OK;
}

Status result_add_frame(Result *result, Instant at, const double *saved, const CellSource *source,
                        Error *error) {
    TRY(begin_cells(result, TABLE_FRAMES, error));
    Status status = STATUS_OK;
    int count = result->detached ? 0 : result->program->output_count;
    for (int output = 0; status == STATUS_OK && output < count; output++)
        status = write_field(result, output, source, error);
    TRY(end_cells(result, status, error));
    result->cells_unsynced |= result->program->output_count > 0;
    count_row(result, TABLE_FRAMES, at, saved);
    return STATUS_OK;
}

static Status write_entries(Result *result, Table table, const EntryList *entries, int64_t first,
                            int64_t count, Error *error) {
    const Record *record = layout_record(result->program, table);
    Block block = {layout_column_box(result->program, table, &entries->box),
                   result->end.counts.of[table], count};
    for (int value = 0; !result->detached && value < record->value_count; value++)
        TRY(raw_write(&result->raw, &result->placements[table][value], &block,
                      entries_cells(entries, record, value, first), error));
    return STATUS_OK;
}

Status result_add_entries(Result *result, int record, const EntryList *entries, Error *error) {
    Table table = TABLE_RECORDS + record;
    for (int64_t done = 0; done < entries->count;) {
        TRY(begin_cells(result, table, error));
        int64_t count = entries->count - done;
        if (!result->detached)
            count = least(count, result->capacity.of[table] - result->end.counts.of[table]);
        TRY(end_cells(result, write_entries(result, table, entries, done, count, error), error));
        result->cells_unsynced = true;
        for (; count > 0; count--, done++)
            count_entry(result, table, entries->steps[done], entries->times[done]);
    }
    return STATUS_OK;
}

// Writes the columns that hold one number an entry.
static Status write_pending(Result *result, Table table, Error *error) {
    const Program *program = result->program;
    const Pending *pending = &result->pending[table];
    int columns = layout_column_count(program, table), step_column = columns + COLUMN_STEP;
    Block block = {
        {.end = {1, 1, 1}}, result->end.counts.of[table] - pending->count, pending->count};
    double *numbers = memory_new((size_t)pending->count, sizeof *numbers);
    Status status = STATUS_OK;
    int width = row_width(program, table), first = step_column - width;
    for (int index = first; index < columns; index++) {
        for (int64_t row = 0; index != step_column && row < pending->count; row++)
            numbers[row] = index < step_column ? pending->series[row * width + index - first]
                                               : pending->times[row];
        const void *cells = index == step_column ? (void *)pending->steps : numbers;
        TRY_OR_CLEAN(raw_write(&result->archive.raw, &result->archive.placements[table][index],
                               &block, cells, error));
    }
done:
    free(numbers);
    return status;
}

// A sync can take long, so the file is inspected after each.
static Status commit_alone(Result *result, RunStatus status, Error *error) {
    Archive *archive = &result->archive;
    bool added = false;
    if (!inspect(result, watch_check_all))
        return STATUS_OK;
    for (Table table = 0; table < layout_table_count(result->program); table++) {
        added |= result->pending[table].count > 0;
        TRY(write_pending(result, table, error));
    }
    watch_note_cells(&archive->watch);
    if (added && result->published)
        TRY(raw_sync(&archive->raw, error));
    if (!inspect(result, watch_check_all))
        return STATUS_OK;
    TRY(archive_commit(archive, &result->end.counts, status, result->failure, &result->timing,
                       error));
    inspect(result, watch_check_all);
    return result->published ? STATUS_OK : draft_publish(&result->destination->result, error);
}

Status result_commit(Result *result, RunStatus status, const Timing *timing, Error *error) {
    result->timing = *timing;
    if (result->raw.shared && result->cells_unsynced && !result->detached)
        TRY(settle(result, raw_sync(&result->raw, error), error));
    result->cells_unsynced = false;
    bool mine = ranks_self() == 0 && !result->detached;
    TRY(settle(result, mine ? commit_alone(result, status, error) : STATUS_OK, error));
    clear_pending(result);
    if (result->published)
        return STATUS_OK;
    result->published = true;
    return destination_remove_checkpoint(result->destination, result->replaced_run, error);
}

Status result_trim(Result *result, const Notes *notes, Error *error) {
    double used = layout_bytes(result->program, &result->end.counts);
    bool roomy =
        layout_bytes(result->program, &result->capacity) > used * (1 + spare_share) + spare_bytes;
    if (!roomy && (result->records_failure || !*result->failure))
        return STATUS_OK;
    TRY(result_commit(result, RUN_RUNNING, &result->timing, error));
    if (move(result, &result->end.counts, error) == STATUS_OK)
        return result->harm ? STATUS_OK : share(result, error);
    notes_send(notes, NOTE_WARNING, (Place){0}, "the result %s: %s",
               roomy ? "keeps its unused room" : "does not record the failure", error->message);
    return STATUS_OK;
}
