// Data that a config gives inline or in a file.
#ifndef CUSIM_MODEL_LOWER_INPUTS_H
#define CUSIM_MODEL_LOWER_INPUTS_H

#include "model/lower/lowering.h"

static inline bool inputs_given(const ModelData *data) {
    return data->cells || data->path;
}

static inline double inputs_cells(const Shape *shape) {
    return (double)shape->size[0] * (double)shape->size[1] * (double)shape->size[2];
}

static inline Shape inputs_grid_shape(const Grid *grid) {
    return (Shape){grid->dimensions, {grid->size[0], grid->size[1], grid->size[2]}};
}

// Such as "3 x 2 (NumPy shape (2, 3))".
const char *inputs_shape_words(Lowering *lowering, const Shape *shape);

// Both of these record the data's checksum as `setting`.

// Reads a whole array into the program's arena.
MUST_CHECK Status inputs_read_array(Lowering *lowering, const ModelData *data, const char *setting,
                                    Shape *shape, double **values);

// Checks data against the grid, and makes the stage that fills a field from it.
MUST_CHECK Status inputs_field_stage(Lowering *lowering, int field, const char *setting,
                                     Stage *stage);

#endif
