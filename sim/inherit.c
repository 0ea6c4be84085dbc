#include "sim/inherit.h"

#include "base/file.h"
#include "io/input.h"

#include <math.h>
#include <string.h>

static Status read_whole(Arena *arena, const ModelData *data, GivenArray *array, Error *error) {
    const DataFile file = {.path = data->path,
                           .dataset = data->dataset,
                           .allows_missing = true,
                           .missing = NAN,
                           .dimensions = AXES,
                           .place = data->place};
    DataStream *stream;
    TRY(input_reader.open(&file, &stream, &array->shape, error));
    const int64_t *size = array->shape.size;
    const Box whole = {.end = {size[0], size[1], size[2]}};
    double *cells = arena_new(arena, (size_t)box_cells(&whole), sizeof *cells);
    array->cells = cells;
    Status status = input_reader.read(stream, &whole, cells, error);
    input_reader.close(stream);
    return status;
}

static Status inherit(Model *model, const ModelData *data, const char *output, Error *error) {
    if (!data->path || !data->dataset ||
        strncmp(data->dataset, GIVEN_GROUP "/", sizeof GIVEN_GROUP) != 0 ||
        !file_is_same(data->path, output))
        return STATUS_OK;
    GivenArray array = {.name = data->dataset + sizeof GIVEN_GROUP};
    GivenArray *given = arena_new(&model->arena, (size_t)model->given_count + 1, sizeof *given);
    for (int i = 0; i < model->given_count; i++) {
        given[i] = model->given[i];
        if (!strcmp(given[i].name, array.name))
            return STATUS_OK;
    }
    TRY(read_whole(&model->arena, data, &array, error));
    given[model->given_count++] = array;
    model->given = given;
    return STATUS_OK;
}

Status inherit_arrays(Model *model, const char *output, Error *error) {
    for (int i = 0; i < model->array_count; i++)
        TRY(inherit(model, &model->arrays[i].data, output, error));
    for (int i = 0; i < model->point_set_count; i++)
        TRY(inherit(model, &model->points[i].at.data, output, error));
    for (int i = 0; i < model->field_count; i++)
        TRY(inherit(model, &model->fields[i].data, output, error));
    return STATUS_OK;
}
