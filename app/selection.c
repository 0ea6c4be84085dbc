#include "app/selection.h"

#include "app/report.h"
#include "base/spelling.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NAMES_LISTED = 40 };

static const char *field_name(const Reader *reader, int index) {
    return index < reader->field_count ? reader->fields[index].name : NULL;
}

static const char *series_name(const Reader *reader, int index) {
    return index < reader->series_count ? reader->series[index].name : NULL;
}

static const char *record_name(const Reader *reader, int index) {
    return index < reader->record_count ? reader->records[index].name : NULL;
}

static Status find_name(const Reader *reader, const char *(*name_of)(const Reader *, int),
                        const char *noun, const char *wanted, int *index, Error *error) {
    Spelling spelling = {.word = wanted};
    const char *name;
    for (*index = 0; (name = name_of(reader, *index)); ++*index) {
        if (strcmp(name, wanted) == 0)
            return STATUS_OK;
        spelling_consider(&spelling, name);
    }
    Text hint = {0};
    for (int i = 0; i < *index && i <= MOST_NAMES_LISTED; i++)
        text_printf(&hint, "%s %s", i ? "," : "; it has",
                    i < MOST_NAMES_LISTED ? name_of(reader, i) : "...");
    if (spelling.nearest)
        text_printf(&hint, "\nDid you mean %s?", spelling.nearest);
    error_fill(error, STATUS_INPUT, (Place){0}, "%s has no %s '%s'%s", reader->path, noun, wanted,
               text_string(&hint));
    text_free(&hint);
    return STATUS_INPUT;
}

Status selection_open(const Options *options, Reader *reader, Error *error) {
    TRY(reader_open(options->path, reader, error));
    if (!options->record)
        return STATUS_OK;
    int record;
    TRY(find_name(reader, record_name, "record", options->record, &record, error));
    TRY(reader_enter_record(reader, record, error));
    if (reader->frame_count == 0 || reader->field_count == 0)
        return error_set(error, STATUS_INPUT, "the record '%s' of %s has no entry", reader->record,
                         reader->path);
    bool is_number = reader->grid.dimensions == 0;
    if (is_number && options->has_frame)
        return error_set(error, STATUS_INPUT,
                         "the record '%s' has one number an entry, and is drawn against time: "
                         "leave out --frame",
                         reader->record);
    if (is_number || (!options->has_frame && strcmp(reader->axis_names[0], "point") == 0))
        return reader_show_time(reader, error);
    return STATUS_OK;
}

Status selection_series(const Reader *reader, const char *name, int *series, Error *error) {
    return find_name(reader, series_name, "series", name, series, error);
}

// A negative index counts from the end.
static Status find_index(const Reader *reader, const char *noun, int64_t wanted, int64_t count,
                         int64_t *index, Error *error) {
    *index = wanted < 0 ? wanted + count : wanted;
    if (*index < 0 || *index >= count)
        return error_set(error, STATUS_INPUT, "%s has no %s %" PRId64 "; it has 0 to %" PRId64,
                         reader->path, noun, wanted, count - 1);
    return STATUS_OK;
}

// Gives the index that --slice has for each axis of the reader's grid, or NULL.
static Status find_slices(const Reader *reader, const Options *options, const int64_t *slices[AXES],
                          Error *error) {
    for (int named = 0; named < SLICE_AXES; named++) {
        int axis = 0, count = reader->grid.dimensions;
        while (axis < count && strcmp(reader->axis_names[axis], slice_axis_names[named]) != 0)
            axis++;
        if (options->has_slice[named] && axis == count)
            return error_set(error, STATUS_INPUT, "%s is %dD, and has no %s axis to slice",
                             reader->record ? reader->record : reader->path, count,
                             slice_axis_names[named]);
        if (options->has_slice[named])
            slices[axis] = &options->slice[named];
    }
    return STATUS_OK;
}

static Status find_box(const Reader *reader, const Options *options, Cut *cut, Error *error) {
    const Grid *grid = &reader->grid;
    const int64_t *slices[AXES] = {0};
    TRY(find_slices(reader, options, slices, error));
    cut->box = grid_box(grid);
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (!slices[axis] && cut->dimensions < 2) {
            cut->axes[cut->dimensions++] = axis;
            continue;
        }
        char noun[32];
        (void)snprintf(noun, sizeof noun, "%s index", reader->axis_names[axis]);
        TRY(find_index(reader, noun, slices[axis] ? *slices[axis] : grid->size[axis] / 2,
                       grid->size[axis], &cut->box.begin[axis], error));
        cut->box.end[axis] = cut->box.begin[axis] + 1;
    }
    if (cut->dimensions == 0)
        return error_set(error, STATUS_INPUT, "--slice must leave an axis to draw along");
    if (cut->dimensions == 1)
        cut->axes[1] = (cut->axes[0] + 1) % AXES;
    return STATUS_OK;
}

Status selection_cut(const Reader *reader, const Options *options, Cut *cut, int64_t *frame,
                     Error *error) {
    *cut = (Cut){0};
    if (reader->field_count == 0 || reader->frame_count == 0)
        return error_set(error, STATUS_INPUT,
                         "%s holds no frame of a field; for its diagnostics, use `show --csv` or "
                         "`plot --series`",
                         reader->path);
    if (options->field)
        TRY(find_name(reader, field_name, "field", options->field, &cut->field, error));
    TRY(find_index(reader, "frame", options->frame, reader->frame_count, frame, error));
    return find_box(reader, options, cut, error);
}

Status selection_scale(const Options *options, const Spread *spread, Scale *scale, Error *error) {
    if (options->log && options->has_range && options->range[0] <= 0)
        return error_set(error, STATUS_INPUT, "--log needs a --range above zero");
    if (options->log && isnan(spread->lowest_positive))
        return error_set(error, STATUS_INPUT, "--log needs a positive value, and there is none");
    if (options->log && spread->low <= 0)
        report_warning("--log leaves out the values that are not positive");
    *scale = options->has_range ? scale_between(options->range[0], options->range[1], options->log)
                                : scale_of_spread(spread, options->log);
    return STATUS_OK;
}

Status selection_caption(const Reader *reader, const Cut *cut, int64_t frame, Text *caption,
                         Error *error) {
    const Grid *grid = &reader->grid;
    int64_t step;
    double time;
    TRY(reader_frame_time(reader, frame, &step, &time, error));
    if (reader->shows_time)
        text_add(caption, reader->record);
    else
        text_printf(caption, "t = %g, step %" PRId64, time, step);
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (axis == cut->axes[0] || (axis == cut->axes[1] && cut->dimensions == 2))
            continue;
        double place = grid_coordinate(grid, axis, cut->box.begin[axis]);
        bool rounding_error = fabs(place) < 1e-9 * grid->spacing[axis];
        text_printf(caption, ", %s = %g", reader->axis_names[axis], rounding_error ? 0 : place);
    }
    text_add(caption, reader->place ? reader->place : "");
    return STATUS_OK;
}
