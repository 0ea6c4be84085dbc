#include "tests/fuzz/fuzz.h"

#include "base/memory.h"
#include "io/input/stream.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void fuzz_check_refusal(Status status, const Error *error) {
    assert(status == STATUS_OK ||
           (status == STATUS_INPUT && error->kind == status && error->message[0]));
}

static void read_box(DataStream *stream, const Box *box, double *values) {
    Error error;
    Status status = stream_read(stream, box, values, &error);
    assert(status == STATUS_OK);
}

static void check_boxes(const Shape *shape, DataStream *stream) {
    enum { MOST_PARTS = 4 };
    assert(shape->dimensions >= 1 && shape->dimensions <= AXES);
    Box all = {.end = {shape->size[0], shape->size[1], shape->size[2]}};
    assert(box_cells(&all) > 0);
    double *whole = memory_new((size_t)box_cells(&all), sizeof *whole);
    double *part = memory_new((size_t)shape->size[0], sizeof *part);
    read_box(stream, &all, whole);
    int64_t rows = shape->size[1] * shape->size[2], x = shape->size[0] / 2;
    for (int64_t row = rows - 1; row >= 0; row -= 1 + rows / MOST_PARTS) {
        int64_t y = row % shape->size[1], z = row / shape->size[1];
        Box box = {{x, y, z}, {shape->size[0], y + 1, z + 1}};
        read_box(stream, &box, part);
        assert(!memcmp(part, whole + row * shape->size[0] + x,
                       (size_t)box_cells(&box) * sizeof *part));
    }
    free(part);
    free(whole);
}

Shape fuzz_check_file(const Format *format, DataFile file, const uint8_t *data, size_t size) {
    file.path = "fuzz";
    file.missing = NAN;
    Mapping mapping = {.bytes = (const char *)data, .length = size};
    DataStream *stream;
    Shape shape;
    Error error;
    Status status = stream_open(&file, format, mapping, &stream, &shape, &error);
    fuzz_check_refusal(status, &error);
    if (status != STATUS_OK)
        return (Shape){0};
    check_boxes(&shape, stream);
    stream_close(stream);
    return shape;
}
