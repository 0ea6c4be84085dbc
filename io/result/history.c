#include "io/result/history.h"

#include "io/result/settings.h"
#include "io/result/tables.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    Hdf5Scope scope;
    hid_t file;
    Tables tables;
    Text text; // of the last attribute read
} Reader;

static Status reader_open(const char *path, Reader *reader, Error *error) {
    *reader = (Reader){.scope = hdf5_begin("resume", path, STATUS_INPUT, error)};
    return hdf5_open(&reader->scope, &reader->file);
}

static void reader_close(Reader *reader) {
    hdf5_end(&reader->scope);
    tables_free(&reader->tables);
    text_free(&reader->text);
}

static Status refuse(const Reader *reader, const char *cause) {
    return error_set(reader->scope.error, STATUS_INPUT, "cannot resume %s: %s", reader->scope.path,
                     cause);
}

static Status read_text(Reader *reader, const char *name) {
    text_clear(&reader->text);
    return hdf5_read_text(&reader->scope, reader->file, name, &reader->text);
}

static Status read_integer(Reader *reader, const char *name, int64_t *value) {
    return hdf5_read_numbers(&reader->scope, reader->file, name, H5T_NATIVE_INT64, value, 1);
}

static Status check_model(Reader *reader, const Program *program) {
    if (H5Aexists(reader->file, "format_version") == 0 || H5Aexists(reader->file, "settings") == 0)
        return refuse(reader, "it is not a cusim result");
    int64_t version;
    TRY(read_integer(reader, "format_version", &version));
    if (version != FORMAT_VERSION)
        return refuse(reader, "its format is newer than this cusim");
    TRY(read_text(reader, "settings"));
    Text changes = {0};
    settings_compare(text_string(&reader->text), program, &changes);
    Status status = changes.length ? refuse(reader, text_string(&changes)) : STATUS_OK;
    text_free(&changes);
    return status;
}

static Status read_attributes(Reader *reader, const Provenance *provenance, History *history) {
    TRY(read_text(reader, "status"));
    for (RunStatus status = 0; status < RUN_STATUSES; status++)
        if (strcmp(text_string(&reader->text), run_status_names[status]) == 0)
            history->status = status;
    TRY(read_text(reader, "run_id"));
    (void)snprintf(history->run_id, sizeof history->run_id, "%s", text_string(&reader->text));
    history->records_failure = H5Aexists(reader->file, "failure") > 0;
    if (history->records_failure) {
        TRY(read_text(reader, "failure"));
        (void)snprintf(history->failure, FAILURE_SIZE, "%s", text_string(&reader->text));
    }
    for (Label label = 0; label < LABELS; label++) {
        const char *now = provenance->labels[label];
        TRY(read_text(reader, label_names[label]));
        history->same_label[label] = strcmp(text_string(&reader->text), now ? now : "") == 0;
    }
    hid_t timing;
    TRY(hdf5_hold(&reader->scope, H5Gopen2(reader->file, "/timing", H5P_DEFAULT), &timing));
    for (int kind = 0; kind < TIMINGS; kind++)
        TRY(hdf5_read_numbers(&reader->scope, timing, timing_names[kind], H5T_NATIVE_DOUBLE,
                              &history->timing.of[kind], 1));
    return read_integer(reader, "planned_steps", &history->planned_steps);
}

// Bisects for the entries at or before `step`.
static Status find_end(Reader *reader, int64_t step, ResultEnd *end) {
    for (Table table = 0; table < layout_table_count(reader->tables.program); table++) {
        int64_t low = 0, high = reader->tables.complete.of[table], last = -1;
        while (low < high) {
            int64_t middle = low + (high - low) / 2, found;
            TRY(tables_read_number(&reader->scope, &reader->tables, table, COLUMN_STEP, middle,
                                   &found));
            if (found <= step)
                low = middle + 1, last = found;
            else
                high = middle;
        }
        if (last < 0 && table < TABLE_RECORDS)
            return refuse(reader, "it lacks its first frame or sample");
        end->counts.of[table] = low;
        end->last_step[table] = last;
        if (low > 0)
            TRY(tables_read_number(&reader->scope, &reader->tables, table, COLUMN_TIME, low - 1,
                                   &end->last_time[table]));
    }
    return STATUS_OK;
}

Status history_read(const char *path, const Program *program, const Provenance *provenance,
                    History *history, Error *error) {
    *history = (History){0};
    Reader reader;
    Status status;
    TRY_OR_CLEAN(reader_open(path, &reader, error));
    TRY_OR_CLEAN(check_model(&reader, program));
    TRY_OR_CLEAN(read_attributes(&reader, provenance, history));
    if (schedule_varies(&program->schedule))
        TRY_OR_CLEAN(hdf5_read_numbers(&reader.scope, reader.file, "planned_end", H5T_NATIVE_DOUBLE,
                                       &history->planned_end, 1));
    TRY_OR_CLEAN(tables_open(&reader.scope, reader.file, program, &reader.tables));
    status = find_end(&reader, INT64_MAX, &history->end);
done:
    reader_close(&reader);
    return status;
}

static Status read_sample(Reader *reader, int64_t entry, double *series) {
    for (int index = 0; index < reader->tables.program->series_count; index++)
        TRY(tables_read_number(&reader->scope, &reader->tables, TABLE_SAMPLES, index, entry,
                               &series[index]));
    return STATUS_OK;
}

// Intervals cannot change. A sample that lies between them is where an earlier run ended.
static Status read_previous_by_time(Reader *reader, int64_t step, double *series) {
    const Schedule *schedule = &reader->tables.program->schedule;
    ResultEnd end = {0};
    Instant last = {.step = step};
    do {
        TRY(find_end(reader, last.step - 1, &end));
        last = result_last(&end, TABLE_SAMPLES);
    } while (!cadence_is_due(schedule, schedule->samples, last));
    return read_sample(reader, end.counts.of[TABLE_SAMPLES] - 1, series);
}

// If the schedule has changed, the result may lack the sample that it now has before `step`. The
// latest then serves, unless the one at `step` is to be taken again and judged.
static Status read_previous(Reader *reader, int64_t step, double *series) {
    const Schedule *schedule = &reader->tables.program->schedule;
    if (schedule->samples.every == 0)
        return read_previous_by_time(reader, step, series);
    int64_t scheduled = (step - 1) / schedule->samples.every * schedule->samples.every;
    bool judged = step % schedule->samples.every == 0 || step >= schedule->steps;
    ResultEnd end = {0};
    TRY(find_end(reader, scheduled, &end));
    if (end.last_step[TABLE_SAMPLES] != scheduled)
        TRY(find_end(reader, step - judged, &end));
    return read_sample(reader, end.counts.of[TABLE_SAMPLES] - 1, series);
}

Status history_seek(const char *path, const Program *program, int64_t step, ResultEnd *end,
                    double *series, Error *error) {
    Reader reader;
    Status status;
    TRY_OR_CLEAN(reader_open(path, &reader, error));
    TRY_OR_CLEAN(tables_open(&reader.scope, reader.file, program, &reader.tables));
    TRY_OR_CLEAN(find_end(&reader, step, end));
    if (step > 0)
        status = read_previous(&reader, step, series);
done:
    reader_close(&reader);
    return status;
}

Status history_sample(const char *path, const Program *program, int64_t entry, int64_t *step,
                      double *series, Error *error) {
    Reader reader;
    Status status;
    TRY_OR_CLEAN(reader_open(path, &reader, error));
    TRY_OR_CLEAN(tables_open(&reader.scope, reader.file, program, &reader.tables));
    entry += entry < 0 ? reader.tables.complete.of[TABLE_SAMPLES] : 0;
    TRY_OR_CLEAN(
        tables_read_number(&reader.scope, &reader.tables, TABLE_SAMPLES, COLUMN_STEP, entry, step));
    status = read_sample(&reader, entry, series);
done:
    reader_close(&reader);
    return status;
}

bool history_frames_are_full(const Program *program) {
    int fields = 0;
    for (int output = 0; output < program->output_count; output++)
        fields += program->outputs[output] < program->state_count;
    for (int axis = 0; axis < program->grid.dimensions; axis++)
        if (program->stride[axis] > 1 && program->grid.size[axis] > 1)
            return false;
    return fields == program->state_count;
}

static Status load_output(Reader *reader, int output, int64_t frame, const CellSink *sink) {
    const Program *program = reader->tables.program;
    Pieces pieces = pieces_start(&sink->owned, program->precision);
    Status status = STATUS_OK;
    while (pieces_next(&pieces)) {
        TRY_OR_CLEAN(tables_read(&reader->scope, &reader->tables, TABLE_FRAMES, output,
                                 &(Block){pieces.piece, frame, 1}, pieces.cells));
        TRY_OR_CLEAN(sink->load(sink->context, program->outputs[output], &pieces.piece,
                                pieces.cells, reader->scope.error));
    }
done:
    pieces_free(&pieces);
    return status;
}

Status history_load_frame(const char *path, const Program *program, int64_t frame,
                          const CellSink *sink, double *saved, Error *error) {
    Reader reader;
    Status status;
    TRY_OR_CLEAN(reader_open(path, &reader, error));
    TRY_OR_CLEAN(tables_open(&reader.scope, reader.file, program, &reader.tables));
    for (int output = 0; output < program->output_count; output++)
        if (program->outputs[output] < program->state_count)
            TRY_OR_CLEAN(load_output(&reader, output, frame, sink));
    for (int i = 0; i < program->saved_count; i++)
        TRY_OR_CLEAN(tables_read_number(&reader.scope, &reader.tables, TABLE_FRAMES,
                                        program->output_count + i, frame, &saved[i]));
done:
    reader_close(&reader);
    return status;
}
