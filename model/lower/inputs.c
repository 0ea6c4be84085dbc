#include "model/lower/inputs.h"

#include "base/ranks.h"
#include "model/lower/bind.h"
#include "model/lower/settings.h"
#include "model/pieces.h"

#include <assert.h>
#include <inttypes.h>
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

static Status describe_file(Lowering *lowering, const ModelData *data, const char *setting,
                            DataFile *file) {
    *file = (DataFile){.path = lowering_keep(lowering, data->path),
                       .dataset = lowering_keep(lowering, data->dataset),
                       .has_frame = formula_given(&data->frame),
                       .dimensions = lowering->program->grid.dimensions,
                       .place = lowering_keep_place(lowering, data->place)};
    return bind_whole(lowering, &data->frame, lowering_string(lowering, "%s.frame", setting),
                      -LARGEST_WHOLE, LARGEST_WHOLE, &file->frame);
}

Status inputs_read_table(Lowering *lowering, const ModelData *data, const char *setting,
                         Shape *shape, double **values) {
    *shape = data->shape;
    if (!data->path)
        return read_inline(lowering, data, setting, &lowering->scratch, values);
    const DataReader *reader = lowering->program->reader;
    Status status = STATUS_OK;
    DataFile file;
    DataStream *stream = NULL;
    TRY(describe_file(lowering, data, setting, &file));
    TRY(reader->open(&file, &stream, shape, lowering->error));
    double bytes = inputs_cells(shape) * sizeof **values;
    TRY_OR_CLEAN(lowering_check_memory(lowering, data->place, setting, 2 * bytes));
    *values = arena_new(&lowering->scratch, (size_t)bytes, 1);
    Box whole = {.end = {shape->size[0], shape->size[1], shape->size[2]}};
    TRY_OR_CLEAN(reader->read(stream, &whole, *values, lowering->error));
    record_values(lowering, setting, shape, *values);
done:
    reader->close(stream);
    return status;
}

static Status check_shape(Lowering *lowering, const ModelData *data, const char *setting,
                          const Shape *shape) {
    Shape wanted = inputs_grid_shape(&lowering->program->grid);
    if (memcmp(shape->size, wanted.size, sizeof wanted.size) == 0)
        return STATUS_OK;
    bool transposed = shape->dimensions == wanted.dimensions;
    for (int axis = 0; axis < wanted.dimensions; axis++)
        transposed &= shape->size[axis] == wanted.size[wanted.dimensions - 1 - axis];
    return error_at(lowering->error, data->place,
                    "%.200s: the shape of %.500s is %s, but the grid's is %s%s", setting,
                    data->path ? data->path : "the data", inputs_shape_words(lowering, shape),
                    inputs_shape_words(lowering, &wanted),
                    transposed ? "; rows run along x, so it may need transposing" : "");
}

// Reads the file in pieces, as the grid may be larger than memory. One rank does so for all.
static Status record_file(Lowering *lowering, DataStream *stream, const char *setting,
                          const Shape *shape) {
    Box whole = grid_box(&lowering->program->grid);
    Pieces pieces = pieces_start(&whole, TYPE_F64);
    Status status = STATUS_OK;
    XXH64_state_t state;
    XXH64_reset(&state, 0);
    while (pieces_next(&pieces)) {
        TRY_OR_CLEAN(
            lowering->program->reader->read(stream, &pieces.piece, pieces.cells, lowering->error));
        XXH64_update(&state, pieces.cells, (size_t)box_cells(&pieces.piece) * sizeof(double));
    }
    record(lowering, setting, shape, XXH64_digest(&state));
done:
    pieces_free(&pieces);
    return status;
}

Status inputs_field_stage(Lowering *lowering, int field, const char *setting, Stage *stage) {
    const ModelData *data = &lowering->model->fields[field].data;
    *stage = (Stage){.kind = STAGE_DATA, .data = {.field = field}};
    if (!data->path) {
        double *values = NULL;
        TRY(check_shape(lowering, data, setting, &data->shape));
        TRY(read_inline(lowering, data, setting, &lowering->program->arena, &values));
        stage->data.values = values;
        return STATUS_OK;
    }
    const DataReader *reader = lowering->program->reader;
    DataStream *stream = NULL;
    Shape shape;
    TRY(describe_file(lowering, data, setting, &stage->data.file));
    TRY(reader->open(&stage->data.file, &stream, &shape, lowering->error));
    Status status = check_shape(lowering, data, setting, &shape);
    if (status == STATUS_OK && ranks_self() == 0)
        status = record_file(lowering, stream, setting, &shape);
    reader->close(stream);
    return status;
}
