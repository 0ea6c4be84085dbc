#include "io/input/given.h"

static Status given_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                         Error *error) {
    (void)mapping, (void)error;
    const Shape *shape = &file->given.shape;
    *(GivenArray *)state = file->given;
    stored->rank = shape->dimensions;
    for (int i = 0; i < stored->rank; i++)
        stored->axes[i].size = shape->size[stored->rank - 1 - i];
    return STATUS_OK;
}

static Status given_read(void *state, const Block *block, double *values, Error *error) {
    (void)error;
    const GivenArray *array = state;
    const int64_t *size = array->shape.size;
    int64_t start[AXES] = {0}, count[AXES] = {1, 1, 1};
    for (int axis = 0; axis < block->rank; axis++) {
        start[axis] = block->start[block->rank - 1 - axis];
        count[axis] = block->count[block->rank - 1 - axis];
    }
    for (int64_t z = start[2]; z < start[2] + count[2]; z++)
        for (int64_t y = start[1]; y < start[1] + count[1]; y++) {
            int64_t first = (z * size[1] + y) * size[0] + start[0];
            for (int64_t at = first; at < first + count[0]; at++)
                *values++ = array->is_float ? ((const float *)array->cells)[at]
                                            : ((const double *)array->cells)[at];
        }
    return STATUS_OK;
}

const Format given_format = {sizeof(GivenArray), given_open, NULL, given_read, NULL};
