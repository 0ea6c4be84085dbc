#include "io/reader.h"

#include "base/numbers.h"
#include "base/utf8.h"
#include "io/hdf5.h"
#include "io/result/coordinates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct ReaderFile {
    Hdf5Scope scope;
    Arena arena;
    hid_t root, frames; // the group that has the frames: the root, or a record
    const char *settings;
    hid_t frame_times, frame_steps, sample_times, sample_steps;
    hid_t *fields, *series;
} ReaderFile;

typedef struct {
    Arena *arena;
    const char **names;
    int count;
} Names;

static const char *const grid_axes[AXES] = {"x", "y", "z"};

static Status damaged(Hdf5Scope *scope, const char *name, const char *fault) {
    return error_set(scope->error, STATUS_INPUT, "%s is damaged: '%s' %s", scope->path, name,
                     fault);
}

// Leaves *value as it is if there is no such attribute.
static Status read_text(ReaderFile *file, hid_t object, const char *name, const char **value) {
    htri_t exists = H5Aexists(object, name);
    if (exists <= 0)
        return hdf5_check(&file->scope, exists);
    Text text = {0};
    Status status = hdf5_read_text(&file->scope, object, name, &text);
    *value = arena_string(&file->arena, text_string(&text), text.length);
    text_free(&text);
    return status;
}

// A label is drawn on one line. A user may have stored anything under its name.
static void read_label(ReaderFile *file, hid_t object, const char *name, const char **value) {
    const char *stored = NULL;
    if (read_text(file, object, name, &stored) != STATUS_OK || !stored)
        return;
    Text label = {0};
    utf8_escape(&label, stored, "\n\t");
    for (char *blank = label.bytes; (blank = strpbrk(blank, "\n\t"));)
        *blank = ' ';
    *value = arena_string(&file->arena, label.bytes, label.length);
    text_free(&label);
}

// Likewise.
static Status read_numbers(Hdf5Scope *scope, hid_t object, const char *name, double *values,
                           int count) {
    htri_t exists = H5Aexists(object, name);
    if (exists <= 0)
        return hdf5_check(scope, exists);
    return hdf5_read_numbers(scope, object, name, H5T_NATIVE_DOUBLE, values, count);
}

static Status open_object(Hdf5Scope *scope, hid_t group, const char *name, hid_t *object) {
    htri_t exists = H5Lexists(group, name, H5P_DEFAULT);
    TRY(hdf5_check(scope, exists));
    if (!exists)
        return damaged(scope, name, "is missing");
    return hdf5_hold(scope, H5Oopen(group, name, H5P_DEFAULT), object);
}

// Opens a dataset of one axis, which must hold `needed` entries or more.
static Status open_list(Hdf5Scope *scope, hid_t group, const char *name, int64_t needed,
                        hid_t *dataset, int64_t *length) {
    int rank;
    hsize_t extents[H5S_MAX_RANK];
    TRY(open_object(scope, group, name, dataset));
    TRY(hdf5_extents(scope, *dataset, &rank, extents));
    if (rank != 1 || (int64_t)extents[0] < needed)
        return damaged(scope, name, "has the wrong shape");
    if (length)
        *length = (int64_t)extents[0];
    return STATUS_OK;
}

static bool holds_numbers(Hdf5Scope *scope, hid_t dataset) {
    hid_t type;
    return hdf5_hold(scope, H5Dget_type(dataset), &type) == STATUS_OK &&
           (H5Tget_class(type) == H5T_FLOAT || H5Tget_class(type) == H5T_INTEGER);
}

static Status read_list(Hdf5Scope *scope, hid_t dataset, int64_t first, int64_t count,
                        double *values) {
    return hdf5_read_block(scope, dataset, (hsize_t[]){(hsize_t)first}, NULL,
                           (hsize_t[]){(hsize_t)count}, H5T_NATIVE_DOUBLE, values);
}

static herr_t collect_link(hid_t group, const char *name, const H5L_info_t *info, void *context) {
    (void)group, (void)info;
    Names *found = context;
    *APPEND(found->names, found->count) = arena_string(found->arena, name, strlen(name));
    return 0;
}

static herr_t collect_attribute(hid_t group, const char *name, const H5A_info_t *info,
                                void *context) {
    (void)info;
    return collect_link(group, name, NULL, context);
}

static herr_t collect(hid_t group, bool attributes, H5_index_t order, Names *found) {
    found->count = 0;
    return attributes ? H5Aiterate2(group, order, H5_ITER_INC, NULL, collect_attribute, found)
                      : H5Literate(group, order, H5_ITER_INC, NULL, collect_link, found);
}

// In the config's order, unless a tool that copied the file has lost it.
static Status list_names(ReaderFile *file, hid_t group, bool attributes, Names *names) {
    Names found = {.arena = &file->arena};
    herr_t result = collect(group, attributes, H5_INDEX_CRT_ORDER, &found);
    if (result < 0)
        result = collect(group, attributes, H5_INDEX_NAME, &found);
    *names = found;
    names->names = arena_copy(&file->arena, found.names, (size_t)found.count, sizeof *found.names);
    free((void *)found.names);
    return hdf5_check(&file->scope, result);
}

static Status read_run(Reader *reader) {
    ReaderFile *file = reader->file;
    Hdf5Scope *scope = &file->scope;
    double format = 0, ranks = 1;
    TRY(read_numbers(scope, file->root, "format_version", &format, 1));
    if (format != FORMAT_VERSION)
        return error_set(scope->error, STATUS_INPUT, "%s %s", scope->path,
                         format > FORMAT_VERSION ? "has a newer format than this cusim can read"
                                                 : "is an HDF5 file, but not a cusim result");
    if (H5Aexists(file->root, "checksum") > 0)
        return error_set(scope->error, STATUS_INPUT,
                         "%s is a checkpoint, for `run --resume`; the result lies beside it",
                         scope->path);
    reader->title = reader->config = reader->overrides = reader->inputs = "";
    reader->status = reader->version = reader->backend = reader->device = "unknown";
    read_label(file, file->root, label_names[LABEL_TITLE], &reader->title);
    read_label(file, file->root, "failure", &reader->failure);
    read_label(file, file->root, "status", &reader->status);
    read_label(file, file->root, label_names[LABEL_VERSION], &reader->version);
    read_label(file, file->root, "backend", &reader->backend);
    read_label(file, file->root, "device", &reader->device);
    TRY(read_text(file, file->root, label_names[LABEL_CONFIG], &reader->config));
    TRY(read_text(file, file->root, label_names[LABEL_OVERRIDES], &reader->overrides));
    TRY(read_text(file, file->root, label_names[LABEL_INPUTS], &reader->inputs));
    file->settings = "";
    TRY(read_text(file, file->root, "settings", &file->settings));
    TRY(read_numbers(scope, file->root, "ranks", &ranks, 1));
    reader->ranks = (int)fmin(fmax(ranks, 1), INT32_MAX);
    return STATUS_OK;
}

static Status read_timing(Reader *reader) {
    Hdf5Scope *scope = &reader->file->scope;
    hid_t group;
    TRY(open_object(scope, reader->file->root, "timing", &group));
    for (TimingKind kind = 0; kind < TIMINGS; kind++)
        TRY(read_numbers(scope, group, timing_names[kind], &reader->timing.of[kind], 1));
    return STATUS_OK;
}

static Status read_parameters(Reader *reader) {
    ReaderFile *file = reader->file;
    hid_t group;
    Names found;
    TRY(open_object(&file->scope, file->root, "parameters", &group));
    TRY(list_names(file, group, true, &found));
    for (int i = 0; i < found.count; i++) {
        Parameter parameter = {.name = found.names[i]};
        if (read_numbers(&file->scope, group, parameter.name, &parameter.value, 1) == STATUS_OK)
            *APPEND(reader->parameters, reader->parameter_count) = parameter;
    }
    return STATUS_OK;
}

static Status add_axis(Reader *reader, const char *name) {
    Hdf5Scope *scope = &reader->file->scope;
    Grid *grid = &reader->grid;
    int axis = grid->dimensions++;
    reader->axis_names[axis] = name;
    hid_t dataset;
    double first, last;
    TRY(open_list(scope, reader->file->frames, name, 1, &dataset, &grid->size[axis]));
    TRY(read_list(scope, dataset, 0, 1, &first));
    TRY(read_list(scope, dataset, grid->size[axis] - 1, 1, &last));
    if (!isfinite(last - first) || last < first)
        return damaged(scope, name, "does not hold rising coordinates");
    // Coordinates do not tell the width of a single cell.
    double guess = axis > 0 ? grid->spacing[axis - 1] : 1;
    grid->spacing[axis] = last > first ? (last - first) / (double)(grid->size[axis] - 1) : guess;
    grid->origin[axis] = first - grid->spacing[axis] / 2;
    return STATUS_OK;
}

static Status read_grid(Reader *reader) {
    ReaderFile *file = reader->file;
    reader->grid = (Grid){.size = {1, 1, 1}};
    for (int axis = 0; axis < AXES; axis++) {
        if (axis > 0 && H5Lexists(file->root, grid_axes[axis], H5P_DEFAULT) == 0)
            break;
        TRY(add_axis(reader, grid_axes[axis]));
    }
    static const char key[] = "\noutput.stride=";
    const char *line = strstr(file->settings, key);
    char *next = line ? (char *)line + strlen(key) : NULL;
    for (int axis = 0; next && axis < reader->grid.dimensions; axis++)
        reader->strided |= strtod(next + strspn(next, ","), &next) > 1;
    return STATUS_OK;
}

static Status open_field(Reader *reader, const char *name) {
    ReaderFile *file = reader->file;
    hid_t dataset;
    int rank;
    hsize_t extents[H5S_MAX_RANK];
    TRY(open_object(&file->scope, file->frames, name, &dataset));
    if (H5Iget_type(dataset) != H5I_DATASET)
        return STATUS_OK;
    TRY(hdf5_extents(&file->scope, dataset, &rank, extents));
    if (rank < 2 && !reader->record) // an axis
        return STATUS_OK;
    bool fits = rank == reader->grid.dimensions + 1 && (int64_t)extents[0] >= reader->frame_count;
    for (int axis = 0; fits && axis < reader->grid.dimensions; axis++)
        fits = (int64_t)extents[rank - 1 - axis] == reader->grid.size[axis];
    if (!fits)
        return damaged(&file->scope, name, "does not match its axes");
    file->fields[reader->field_count] = dataset;
    Field *field = APPEND(reader->fields, reader->field_count);
    field->name = name;
    read_label(file, dataset, "units", &field->units);
    read_label(file, dataset, "long_name", &field->description);
    return STATUS_OK;
}

static bool is_own_field(const ReaderFile *file, const char *name) {
    Text link = {0};
    text_printf(&link, "VTKHDF/PointData/%s", name);
    bool own = H5Lexists(file->root, link.bytes, H5P_DEFAULT) != 0; // or the group is missing
    text_free(&link);
    return own;
}

// Each time axis is opened before its data, which a running job extends first.
static Status open_times(Reader *reader) {
    ReaderFile *file = reader->file;
    Hdf5Scope *scope = &file->scope;
    TRY(open_list(scope, file->frames, "time", 0, &file->frame_times, &reader->frame_count));
    return open_list(scope, file->frames, "step", reader->frame_count, &file->frame_steps, NULL);
}

static Status open_frames(Reader *reader) {
    ReaderFile *file = reader->file;
    Names found;
    TRY(open_times(reader));
    TRY(list_names(file, file->root, false, &found));
    file->fields = arena_new(&file->arena, (size_t)found.count, sizeof *file->fields);
    for (int i = 0; i < found.count; i++)
        if (open_field(reader, found.names[i]) != STATUS_OK && is_own_field(file, found.names[i]))
            return STATUS_INPUT;
    return STATUS_OK;
}

static Status open_samples(Reader *reader) {
    ReaderFile *file = reader->file;
    Hdf5Scope *scope = &file->scope;
    hid_t group;
    Names found;
    TRY(open_object(scope, file->root, "diagnostics", &group));
    TRY(open_list(scope, group, "t", 0, &file->sample_times, &reader->sample_count));
    TRY(open_list(scope, group, "step", reader->sample_count, &file->sample_steps, NULL));
    TRY(list_names(file, group, false, &found));
    file->series = arena_new(&file->arena, (size_t)found.count, sizeof *file->series);
    for (int i = 0; i < found.count; i++) {
        const char *name = found.names[i];
        if (strcmp(name, "t") == 0 || strcmp(name, "step") == 0)
            continue;
        hid_t *dataset = &file->series[reader->series_count];
        if (open_list(scope, group, name, reader->sample_count, dataset, NULL) == STATUS_OK &&
            holds_numbers(scope, *dataset))
            APPEND(reader->series, reader->series_count)->name = name;
    }
    return STATUS_OK;
}

// The settings tell records from groups of a user's. One that a user has deleted is left out.
static void list_records(Reader *reader) {
    static const char start[] = "\nrecords.", key[] = ".fields=";
    ReaderFile *file = reader->file;
    for (const char *name = file->settings; (name = strstr(name, start));) {
        name += strlen(start);
        size_t length = strcspn(name, ".\n");
        if (strncmp(name + length, key, strlen(key)) != 0)
            continue;
        const char *fields = name + length + strlen(key);
        ListedRecord record = {arena_string(&file->arena, name, length),
                               .fields = arena_string(&file->arena, fields, strcspn(fields, "\n"))};
        hid_t group, times;
        if (open_object(&file->scope, file->root, record.name, &group) == STATUS_OK &&
            open_list(&file->scope, group, "time", 0, &times, &record.entry_count) == STATUS_OK)
            *APPEND(reader->records, reader->record_count) = record;
    }
}

Status reader_open(const char *path, Reader *reader, Error *error) {
    ReaderFile *file = memory_new(1, sizeof *file);
    *reader = (Reader){.path = path, .file = file};
    file->scope = hdf5_begin("read", path, STATUS_INPUT, error);
    hid_t whole;
    TRY(hdf5_open(&file->scope, &whole));
    TRY(hdf5_hold(&file->scope, H5Gopen2(whole, "/", H5P_DEFAULT), &file->root));
    file->frames = file->root;
    TRY(read_run(reader));
    TRY(read_grid(reader));
    TRY(open_frames(reader));
    TRY(open_samples(reader));
    list_records(reader);
    TRY(read_parameters(reader));
    return read_timing(reader);
}

void reader_close(Reader *reader) {
    hdf5_end(&reader->file->scope);
    arena_free(&reader->file->arena);
    free(reader->file);
    free(reader->fields);
    free(reader->series);
    free(reader->records);
    free(reader->parameters);
}

static Hdf5Scope *scope_of(const Reader *reader, Error *error) {
    reader->file->scope.error = error;
    return &reader->file->scope;
}

// Takes an axis that the record keeps, or else says where it lies on that axis.
static Status add_record_axis(Reader *reader, int axis, Text *place) {
    ReaderFile *file = reader->file;
    if (H5Lexists(file->frames, grid_axes[axis], H5P_DEFAULT) > 0)
        return add_axis(reader, grid_axes[axis]);
    if (H5Lexists(file->frames, coordinates_other_names[axis], H5P_DEFAULT) <= 0) {
        text_printf(place, ", mean over %s", grid_axes[axis]);
        return STATUS_OK;
    }
    hid_t dataset, one;
    double value;
    TRY(open_object(&file->scope, file->frames, coordinates_other_names[axis], &dataset));
    TRY(hdf5_hold(&file->scope, H5Screate(H5S_SCALAR), &one));
    TRY(hdf5_check(&file->scope,
                   H5Dread(dataset, H5T_NATIVE_DOUBLE, one, H5S_ALL, H5P_DEFAULT, &value)));
    text_printf(place, ", %s = %g", grid_axes[axis], value);
    return STATUS_OK;
}

static Status read_record_grid(Reader *reader) {
    int dimensions = reader->grid.dimensions;
    reader->grid = (Grid){.size = {1, 1, 1}};
    reader->strided = false;
    if (H5Aexists_by_name(reader->file->frames, "point", "CLASS", H5P_DEFAULT) > 0) // a scale
        return add_axis(reader, "point");
    Text place = {0};
    Status status = STATUS_OK;
    for (int axis = 0; status == STATUS_OK && axis < dimensions; axis++)
        status = add_record_axis(reader, axis, &place);
    reader->place = arena_string(&reader->file->arena, text_string(&place), place.length);
    text_free(&place);
    return status;
}

Status reader_enter_record(Reader *reader, int record, Error *error) {
    ReaderFile *file = reader->file;
    reader->record = reader->records[record].name;
    TRY(open_object(scope_of(reader, error), file->root, reader->record, &file->frames));
    TRY(read_record_grid(reader));
    TRY(open_times(reader));
    Names found;
    TRY(list_names(file, file->frames, false, &found));
    reader->field_count = 0;
    file->fields = arena_new(&file->arena, (size_t)found.count, sizeof *file->fields);
    for (int i = 0; i < found.count; i++)
        if (H5Aexists_by_name(file->frames, found.names[i], "DIMENSION_LIST", H5P_DEFAULT) > 0 &&
            strcmp(found.names[i], "step") != 0)
            (void)open_field(reader, found.names[i]); // what does not fit the axes is no field
    return STATUS_OK;
}

Status reader_show_time(Reader *reader, Error *error) {
    enum { TESTED = 256 };
    Hdf5Scope *scope = scope_of(reader, error);
    int64_t count = reader->frame_count, tested = least(count, TESTED);
    double first, last, time;
    TRY(read_list(scope, reader->file->frame_times, 0, 1, &first));
    TRY(read_list(scope, reader->file->frame_times, count - 1, 1, &last));
    double spacing = last > first ? (last - first) / (double)(count - 1) : 1;
    bool even = isfinite(last - first);
    for (int64_t i = 0; even && i < tested; i++) {
        int64_t entry = i * count / tested;
        TRY(read_list(scope, reader->file->frame_times, entry, 1, &time));
        even = fabs(time - first - (double)entry * spacing) < spacing / 10;
    }
    Grid *grid = &reader->grid;
    int axis = grid->dimensions++;
    reader->axis_names[axis] = even ? "t" : "entry";
    grid->size[axis] = count;
    grid->spacing[axis] = even ? spacing : 1;
    grid->origin[axis] = (even ? first : 0) - grid->spacing[axis] / 2;
    reader->shows_time = true;
    reader->frame_count = 1;
    return STATUS_OK;
}

Status reader_frame_time(const Reader *reader, int64_t frame, int64_t *step, double *time,
                         Error *error) {
    Hdf5Scope *scope = scope_of(reader, error);
    TRY(read_list(scope, reader->file->frame_times, frame, 1, time));
    return hdf5_read_block(scope, reader->file->frame_steps, (hsize_t[]){(hsize_t)frame}, NULL,
                           (hsize_t[]){1}, H5T_NATIVE_INT64, step);
}

Status reader_cells(const Reader *reader, int field, int64_t frame, const Box *box, double *values,
                    Error *error) {
    hsize_t start[AXES + 1] = {(hsize_t)frame}, count[AXES + 1] = {1};
    int last = reader->grid.dimensions - reader->shows_time; // of the dataset's axes
    for (int axis = 0; axis < reader->grid.dimensions; axis++) {
        start[last - axis] = (hsize_t)box->begin[axis];
        count[last - axis] = (hsize_t)box_extent(box, axis);
    }
    return hdf5_read_block(scope_of(reader, error), reader->file->fields[field], start, NULL, count,
                           H5T_NATIVE_DOUBLE, values);
}

Status reader_samples(const Reader *reader, int series, int64_t first, int64_t count,
                      double *values, Error *error) {
    const ReaderFile *file = reader->file;
    hid_t dataset = series == READER_TIMES   ? file->sample_times
                    : series == READER_STEPS ? file->sample_steps
                                             : file->series[series];
    return read_list(scope_of(reader, error), dataset, first, count, values);
}
