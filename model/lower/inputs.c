#include "model/lower/inputs.h"

#include "base/ranks.h"
#include "model/lower/bind.h"
#include "model/lower/settings.h"
#include "model/pieces.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

const char *inputs_shape_words(Lowering *lowering, const Shape *shape) {
    Text sizes = {0}, tuple = {0};
    for (int axis = 0; axis < shape->dimensions; axis++) {
        text_printf(&sizes, "%s%" PRId64, axis ? " x " : "", shape->size[axis]);
        text_printf(&tuple, "%s%" PRId64, axis ? ", " : "",
                    shape->size[shape->dimensions - 1 - axis]);
    }
    const char *words = lowering_string(lowering, "%s (NumPy shape (%s%s))", text_string(&sizes),
                                        text_string(&tuple), shape->dimensions == 1 ? "," : "");
    text_free(&sizes);
    text_free(&tuple);
    return words;
}

static void record(Lowering *lowering, const char *setting, const Shape *shape, uint64_t checksum) {
    settings_add(lowering, setting,
                 lowering_string(lowering,
                                 "%" PRId64 " x %" PRId64 " x %" PRId64
                                 " values with checksum %016" PRIx64,
                                 shape->size[0], shape->size[1], shape->size[2], checksum));
}

static void record_values(Lowering *lowering, const char *setting, const Shape *shape,
                          const double *values) {
    assert(values);
    record(lowering, setting, shape,
           XXH64(values, (size_t)inputs_cells(shape) * sizeof *values, 0));
}

static Status read_inline(Lowering *lowering, const ModelData *data, const char *setting,
                          Arena *arena, double **values) {
    size_t count = (size_t)inputs_cells(&data->shape);
    *values = arena_new(arena, count, sizeof **values);
    for (size_t i = 0; i < count; i++)
        TRY(bind_constant(lowering, &data->cells[i], setting, &(*values)[i]));
    record_values(lowering, setting, &data->shape, *values);
    return STATUS_OK;
}

// The path has been resolved against the config's folder.
static GivenArray find_given(const Model *model, const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (int i = 0; *name == '<' && i < model->given_count; i++) {
        size_t length = strlen(model->given[i].name);
        if (!strncmp(name + 1, model->given[i].name, length) && !strcmp(name + 1 + length, ">"))
            return model->given[i];
    }
    return (GivenArray){0};
}

static Status describe_file(Lowering *lowering, const ModelData *data, const char *setting,
                            DataFile *file) {
    *file =
        (DataFile){.path = lowering_keep(lowering, data->path),
                   .given = find_given(lowering->model, data->path),
                   .dataset = lowering_keep(lowering, data->dataset),
                   .has_frame = formula_given(&data->frame),
                   .type = lowering_keep(lowering, data->type),
                   .is_fortran = data->is_fortran,
                   .has_column = formula_given(&data->column),
                   .column_name = lowering_keep(lowering, data->column.text),
                   .header = data->header,
                   .position_axes = data->holds_positions ? lowering->program->grid.dimensions : 0,
                   .allows_missing = formula_given(&data->missing),
                   .missing = NAN,
                   .dimensions = lowering->program->grid.dimensions,
                   .place = lowering_keep_place(lowering, data->place)};
    if (!file->column_name)
        TRY(bind_whole(lowering, &data->column, lowering_string(lowering, "%s.column", setting), 0,
                       LARGEST_WHOLE, &file->column));
    TRY(bind_constant(lowering, &data->missing, lowering_string(lowering, "%s.missing", setting),
                      &file->missing));
    return bind_whole(lowering, &data->frame, lowering_string(lowering, "%s.frame", setting),
                      -LARGEST_WHOLE, LARGEST_WHOLE, &file->frame);
}

static Status bind_size(Lowering *lowering, const Formulas *size, const char *setting,
                        DataFile *file) {
    if (!size->place.file)
        return STATUS_OK;
    const char *path = lowering_string(lowering, "%s.size", setting);
    if (size->count < 1 || size->count > AXES)
        return error_at(lowering->error, size->place, "%.200s takes one to three numbers", path);
    file->dimensions = size->count;
    file->wanted = (Shape){size->count, {1, 1, 1}};
    for (int axis = 0; axis < size->count; axis++)
        TRY(bind_whole(lowering, &size->items[axis], path, 1, LARGEST_WHOLE,
                       &file->wanted.size[axis]));
    return STATUS_OK;
}

static Status check_shape(Lowering *lowering, const ModelData *data, const char *setting,
                          const Shape *shape, const Shape *wanted) {
    if (wanted->dimensions == 0 || shape_fits(shape, wanted))
        return STATUS_OK;
    bool transposed = shape->dimensions == wanted->dimensions;
    for (int axis = 0; axis < wanted->dimensions; axis++)
        transposed &= shape->size[axis] == wanted->size[wanted->dimensions - 1 - axis];
    bool has_spare_columns = data->path && wanted->dimensions == 1 && shape->dimensions == 2 &&
                             shape->size[1] == wanted->size[0];
    return error_at(
        lowering->error, data->place, "%.200s: the shape of %.500s is %s, but %s is %s%s", setting,
        data->path ? data->path : "the data", inputs_shape_words(lowering, shape),
        data->size.count ? "`size`" : "the grid's", inputs_shape_words(lowering, wanted),
        transposed          ? "; rows run along x, so it may need transposing"
        : has_spare_columns ? "; `column` picks one column of a text table"
                            : "");
}

// The cells that no run can start from.
typedef struct {
    double limit; // the least magnitude that counts as infinite
    int64_t missing, infinite;
} Census;

static void count_cells(Census *census, const double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        census->missing += isnan(values[i]) != 0;
        census->infinite += fabs(values[i]) >= census->limit;
    }
}

static Status check_census(Lowering *lowering, const DataFile *file, const char *setting,
                           const Census *census, const Shape *shape) {
    if (census->missing)
        return error_at(lowering->error, file->place,
                        "%.200s: %.500s has %" PRId64 " missing cell(s) among %.0f; add "
                        "`missing = NUMBER` beside `file` to stand in for them",
                        setting, file->path, census->missing, inputs_cells(shape));
    if (census->infinite)
        return error_at(
            lowering->error, file->place,
            "%.200s: %.500s has %" PRId64 " infinite cell(s)%s, and data must be finite", setting,
            file->path, census->infinite, isinf(census->limit) ? "" : " in float32");
    return STATUS_OK;
}

static const char *list_numbers(Lowering *lowering, const DataFile *file) {
    const int64_t *size = file->wanted.size;
    return lowering_string(lowering, "%" PRId64 " %" PRId64 " %a %" PRId64 " %" PRId64 " %" PRId64,
                           file->frame, file->column, file->missing, size[0], size[1], size[2]);
}

// What an earlier lowering has read in the same way, or NULL.
static const ReadArray *find_known(const Model *model, const char *setting, const char *numbers) {
    for (int i = 0; i < model->known_count; i++) {
        const ReadArray *known = &model->known[i];
        if (!strcmp(known->setting, setting) && !strcmp(known->numbers, numbers))
            return known;
    }
    return NULL;
}

static Status read_file(Lowering *lowering, const ModelData *data, const DataFile *file,
                        const char *setting, Shape *shape, double **values) {
    const DataReader *reader = lowering->program->reader;
    Status status = STATUS_OK;
    DataStream *stream = NULL;
    TRY(reader->open(file, &stream, shape, lowering->error));
    TRY_OR_CLEAN(check_shape(lowering, data, setting, shape, &file->wanted));
    double bytes = inputs_cells(shape) * sizeof **values;
    TRY_OR_CLEAN(lowering_check_memory(lowering, data->place, setting, 2 * bytes));
    *values = arena_new(&lowering->program->arena, (size_t)bytes, 1);
    Box whole = {.end = {shape->size[0], shape->size[1], shape->size[2]}};
    TRY_OR_CLEAN(reader->read(stream, &whole, *values, lowering->error));
    Census census = {.limit = INFINITY};
    count_cells(&census, *values, box_cells(&whole));
    status = check_census(lowering, file, setting, &census, shape);
done:
    reader->close(stream);
    return status;
}

static double *copy_values(Lowering *lowering, const Shape *shape, const double *values) {
    return arena_copy(&lowering->program->arena, values, (size_t)inputs_cells(shape),
                      sizeof *values);
}

Status inputs_read_array(Lowering *lowering, const ModelData *data, const char *setting,
                         Shape *shape, double **values) {
    *shape = data->shape;
    if (!data->path)
        return read_inline(lowering, data, setting, &lowering->program->arena, values);
    DataFile file;
    TRY(describe_file(lowering, data, setting, &file));
    TRY(bind_size(lowering, &data->size, setting, &file));
    const char *numbers = list_numbers(lowering, &file);
    const ReadArray *known =
        file.given.cells ? NULL : find_known(lowering->model, setting, numbers);
    if (known) {
        *shape = known->shape;
        *values = copy_values(lowering, shape, known->values);
    } else {
        TRY(read_file(lowering, data, &file, setting, shape, values));
    }
    record_values(lowering, setting, shape, *values);
    if (lowering->model->is_driven && !file.given.cells)
        *APPEND(lowering->read_arrays, lowering->program->read_array_count) =
            (ReadArray){lowering_keep(lowering, setting), lowering_keep(lowering, numbers), *shape,
                        copy_values(lowering, shape, *values)};
    return STATUS_OK;
}

// Reads the file in pieces, as the grid may be larger than memory. One rank does so for all.
static Status survey_file(Lowering *lowering, const DataFile *file, DataStream *stream,
                          const char *setting) {
    static const double float_overflow = 0x1.ffffffp127; // halfway from FLT_MAX to 2^128
    Census census = {.limit = lowering->model->single_precision ? float_overflow : INFINITY};
    Box whole = grid_box(&lowering->program->grid);
    Pieces pieces = pieces_start(&whole, TYPE_F64);
    Status status = STATUS_OK;
    XXH64_state_t state;
    XXH64_reset(&state, 0);
    while (pieces_next(&pieces)) {
        TRY_OR_CLEAN(
            lowering->program->reader->read(stream, &pieces.piece, pieces.cells, lowering->error));
        count_cells(&census, pieces.cells, box_cells(&pieces.piece));
        XXH64_update(&state, pieces.cells, (size_t)box_cells(&pieces.piece) * sizeof(double));
    }
    if (!lowering->model->diagnostics.allow_nonfinite)
        TRY_OR_CLEAN(check_census(lowering, file, setting, &census, &file->wanted));
    record(lowering, setting, &file->wanted, XXH64_digest(&state));
done:
    pieces_free(&pieces);
    return status;
}

Status inputs_field_stage(Lowering *lowering, int field, const char *setting, Stage *stage) {
    const ModelData *data = &lowering->model->fields[field].data;
    *stage = (Stage){.kind = STAGE_DATA, .data = {.field = field}};
    Shape wanted = inputs_grid_shape(&lowering->program->grid);
    if (!data->path) {
        double *values = NULL;
        TRY(check_shape(lowering, data, setting, &data->shape, &wanted));
        TRY(read_inline(lowering, data, setting, &lowering->program->arena, &values));
        stage->data.values = values;
        return STATUS_OK;
    }
    const DataReader *reader = lowering->program->reader;
    DataStream *stream = NULL;
    Shape shape;
    DataFile *file = &stage->data.file;
    TRY(describe_file(lowering, data, setting, file));
    file->wanted = wanted;
    file->allows_missing |= lowering->model->diagnostics.allow_nonfinite;
    TRY(reader->open(file, &stream, &shape, lowering->error));
    Status status = check_shape(lowering, data, setting, &shape, &wanted);
    if (status == STATUS_OK && ranks_self() == 0)
        status = survey_file(lowering, file, stream, setting);
    reader->close(stream);
    return status;
}
