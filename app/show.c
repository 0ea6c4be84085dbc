#include "app/commands.h"
#include "app/report.h"
#include "app/selection.h"
#include "app/show_field.h"
#include "app/summary.h"
#include "app/wording.h"
#include "base/numbers.h"
#include "base/utf8.h"
#include "io/config.h"
#include "model/syntax/token.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VALUES_AT_ONCE = 1 << 18 };

static Status add_contents(const Reader *reader, Text *text, Error *error) {
    wording_setting(text, "Title", reader->title);
    wording_label(text, "Grid");
    wording_size(text, reader->grid.size, reader->grid.dimensions);
    text_add(text, reader->strided ? ", as stored with output.stride\n" : "\n");
    text_add(text, reader->field_count ? "Fields\n" : "");
    for (int i = 0; i < reader->field_count; i++) {
        wording_field(text, &reader->fields[i]);
        text_add(text, "\n");
    }
    wording_parameters(text, reader->parameters, reader->parameter_count);
    if (reader->frame_count > 0) {
        int64_t steps[2];
        double times[2];
        TRY(reader_frame_time(reader, 0, &steps[0], &times[0], error));
        TRY(reader_frame_time(reader, reader->frame_count - 1, &steps[1], &times[1], error));
        wording_label(text, "Frames");
        text_printf(text, "%" PRId64 ", from step %" PRId64 " to %" PRId64 ", t = %.10g to %.10g\n",
                    reader->frame_count, steps[0], steps[1], times[0], times[1]);
    }
    text_add(text, reader->record_count ? "Records\n" : "");
    for (int i = 0; i < reader->record_count; i++) {
        const ListedRecord *record = &reader->records[i];
        text_printf(text, "  %s: %" PRId64 " %s of %s\n", record->name, record->entry_count,
                    record->entry_count == 1 ? "entry" : "entries", record->fields);
    }
    wording_label(text, "Samples");
    text_printf(text, "%" PRId64 "\n", reader->sample_count);
    wording_setting(text, "Version", reader->version);
    return STATUS_OK;
}

// Fills `columns` with `count` steps, then as many times, then likewise each series.
static Status read_samples(const Reader *reader, int64_t first, int64_t count, double *columns,
                           Error *error) {
    for (int series = READER_STEPS; series < reader->series_count; series++)
        TRY(reader_samples(reader, series, first, count, &columns[(series + 2) * count], error));
    return STATUS_OK;
}

static Status show_overview(const Reader *reader, Text *text, Error *error) {
    Status status = STATUS_OK;
    double *last = memory_new((size_t)reader->series_count + 2, sizeof *last);
    TRY_OR_CLEAN(add_contents(reader, text, error));
    if (reader->sample_count > 0)
        TRY_OR_CLEAN(read_samples(reader, reader->sample_count - 1, 1, last, error));
    report_result(text);
    text_clear(text);
    summary_print(&(Summary){
        .output = reader->path,
        .status = strcmp(reader->status, "running") == 0 ? "running (or killed)" : reader->status,
        .failure = reader->failure,
        .backend = reader->backend,
        .device = reader->device,
        .ranks = reader->ranks,
        .frames = reader->frame_count,
        .step = llround(last[0]),
        .time = last[1],
        .series = reader->series,
        .series_count = reader->series_count,
        .values = reader->sample_count > 0 ? last + 2 : NULL,
        .timing = reader->timing});
done:
    free(last);
    return status;
}

static Status show_csv(const Reader *reader, Text *text, Error *error) {
    text_add(text, "step,t");
    for (int i = 0; i < reader->series_count; i++)
        text_printf(text, ",%s", reader->series[i].name);
    text_add(text, "\n");

    Status status = STATUS_OK;
    int width = reader->series_count + 2;
    int64_t batch = divide_up(VALUES_AT_ONCE, width);
    double *columns = memory_new((size_t)(batch * width), sizeof *columns);
    for (int64_t first = 0; first < reader->sample_count; first += batch) {
        int64_t count = least(batch, reader->sample_count - first);
        TRY_OR_CLEAN(read_samples(reader, first, count, columns, error));
        for (int64_t row = 0; row < count; row++) {
            for (int column = 0; column < width; column++) {
                token_add_number(text, columns[column * count + row]);
                text_add(text, column + 1 < width ? "," : "\n");
            }
        }
        report_result(text);
        text_clear(text);
    }
done:
    free(columns);
    return status;
}

// In a string, \xNN stands for the byte itself, but between settings a form feed must stay one.
static Status show_config(const Reader *reader, const char *path, Text *text, Error *error) {
    char whole[PATH_MAX];
    TRY(config_repeat(reader->config, reader->overrides, reader->inputs,
                      realpath(path, whole) ? whole : path, text, error));
    Text safe = {0};
    utf8_escape(&safe, text_string(text), isatty(STDOUT_FILENO) ? "\n\t" : "\n\t\f\v\x1A");
    report_verbatim(&safe);
    text_free(&safe);
    text_clear(text);
    return STATUS_OK;
}

// Each view prints its output, or leaves the rest of it in `text`.
static Status show(const Reader *reader, const Options *options, Text *text, Error *error) {
    if (options->csv)
        return show_csv(reader, text, error);
    if (options->config)
        return show_config(reader, options->path, text, error);
    if (options_pick_cells(options) || options->has_range || options->log)
        return show_field(reader, options, text, error);
    return show_overview(reader, text, error);
}

Status command_show(const Options *options, Error *error) {
    Status status = STATUS_OK;
    Reader reader;
    Text text = {0};
    TRY_OR_CLEAN(selection_open(options, &reader, error));
    TRY_OR_CLEAN(show(&reader, options, &text, error));
    report_result(&text);
done:
    text_free(&text);
    reader_close(&reader);
    return status;
}
