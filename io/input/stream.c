#include "io/input/stream.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "io/input/view.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CELLS_AHEAD = 1 << 23 };

struct DataStream {
    const DataFile *file;
    const Format *format;
    void *state;
    Mapping mapping;
    Stored stored;
    View view;
    // For a view that is not direct: a box, and its cells in the stored order.
    Box held;
    double *cells;
};

// The axis along which boxes follow one another.
static int slowest_axis(const Shape *shape) {
    int axis = AXES - 1;
    while (axis > 0 && shape->size[axis] == 1)
        axis--;
    return axis;
}

static Box first_layer(const Shape *shape) {
    Box layer = {.end = {shape->size[0], shape->size[1], shape->size[2]}};
    layer.end[slowest_axis(shape)] = 1;
    return layer;
}

static Status open_view(DataStream *stream, Error *error) {
    const Format *format = stream->format;
    TRY(format->open(stream->state, stream->file, &stream->mapping, &stream->stored, error));
    TRY(view_choose(stream->file, &stream->stored, &stream->view, error));
    Box box = first_layer(&stream->view.shape);
    Block layer = view_block(&stream->view, &stream->stored, &box);
    return format->prepare ? format->prepare(stream->state, &layer, error) : STATUS_OK;
}

Status stream_open(const DataFile *file, const Format *format, Mapping mapping, DataStream **stream,
                   Shape *shape, Error *error) {
    *stream = memory_new(1, sizeof **stream);
    **stream = (DataStream){file, format, memory_new(1, format->state_size), .mapping = mapping};
    Status status = open_view(*stream, error);
    *shape = (*stream)->view.shape;
    if (status != STATUS_OK) {
        stream_close(*stream);
        *stream = NULL;
    }
    return status;
}

static bool contains(const Box *outer, const Box *inner) {
    for (int axis = 0; axis < AXES; axis++)
        if (inner->begin[axis] < outer->begin[axis] || inner->end[axis] > outer->end[axis])
            return false;
    return true;
}

// Each read of a transposed array passes over the whole file, so it takes in the layers that are
// likely to be next. Their number starts small, as a rank may need few.
static Box look_ahead(const DataStream *stream, const Box *box) {
    const Shape *shape = &stream->view.shape;
    int axis = slowest_axis(shape);
    Box ahead = first_layer(shape);
    int64_t layers = least(MOST_CELLS_AHEAD / box_cells(&ahead),
                           greatest(1, 2 * box_extent(&stream->held, axis)));
    if (!view_is_transposed(&stream->view) || layers < box_extent(box, axis))
        return *box;
    ahead.begin[axis] = box->begin[axis];
    ahead.end[axis] = least(box->begin[axis] + layers, shape->size[axis]);
    return ahead;
}

static Status read_rearranged(DataStream *stream, const Box *box, double *values, Error *error) {
    bool is_held = contains(&stream->held, box);
    Box wider = is_held ? stream->held : look_ahead(stream, box);
    Block block = view_block(&stream->view, &stream->stored, &wider);
    if (!is_held) {
        stream->held = (Box){0};
        stream->cells = memory_resize(stream->cells, (size_t)box_cells(&wider), sizeof(double));
        TRY(stream->format->read(stream->state, &block, stream->cells, error));
        stream->held = wider;
    }
    view_gather(&stream->view, &stream->stored, &block, stream->cells, box, values);
    return STATUS_OK;
}

Status stream_read(DataStream *stream, const Box *box, double *values, Error *error) {
    int64_t count = box_cells(box);
    if (count == 0)
        return STATUS_OK;
    Block block = view_block(&stream->view, &stream->stored, box);
    TRY(view_is_direct(&stream->view, &stream->stored)
            ? stream->format->read(stream->state, &block, values, error)
            : read_rearranged(stream, box, values, error));
    for (int64_t i = 0; !isnan(stream->file->missing) && i < count; i++)
        if (isnan(values[i]))
            values[i] = stream->file->missing;
    return STATUS_OK;
}

void stream_close(DataStream *stream) {
    if (!stream)
        return;
    if (stream->format->close)
        stream->format->close(stream->state);
    mapping_close(&stream->mapping);
    free(stream->state);
    free(stream->cells);
    free(stream);
}
