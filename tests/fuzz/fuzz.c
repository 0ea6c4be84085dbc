#include "tests/fuzz/fuzz.h"

#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void fuzz_check_refusal(Status status, const Error *error) {
    assert(status == STATUS_OK ||
           (status == STATUS_INPUT && error->kind == status && error->message[0]));
}

void fuzz_check_boxes(const Shape *shape, void (*read)(void *, const Box *, double *),
                      void *source) {
    enum { MOST_PARTS = 4 };
    assert(shape->dimensions >= 1 && shape->dimensions <= AXES);
    Box all = {.end = {shape->size[0], shape->size[1], shape->size[2]}};
    assert(box_cells(&all) > 0);
    double *whole = memory_new((size_t)box_cells(&all), sizeof *whole);
    double *part = memory_new((size_t)shape->size[0], sizeof *part);
    read(source, &all, whole);
    int64_t rows = shape->size[1] * shape->size[2], x = shape->size[0] / 2;
    for (int64_t row = rows - 1; row >= 0; row -= 1 + rows / MOST_PARTS) {
        int64_t y = row % shape->size[1], z = row / shape->size[1];
        Box box = {{x, y, z}, {shape->size[0], y + 1, z + 1}};
        read(source, &box, part);
        assert(!memcmp(part, whole + row * shape->size[0] + x,
                       (size_t)box_cells(&box) * sizeof *part));
    }
    free(part);
    free(whole);
}
