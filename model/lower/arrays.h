// The config's arrays, as filters and as matrices.
#ifndef CUSIM_MODEL_LOWER_ARRAYS_H
#define CUSIM_MODEL_LOWER_ARRAYS_H

#include "model/lower/site.h"

struct Array {
    bool bound, uses_dt;
    const char *setting;
    Shape shape;
    const char *shape_words;
    Root formula;
    double *values;          // x fastest; NULL until they are needed
    int stencils[2], matrix; // 1 + the slot, or 0
};

// Refuses values that are not finite, and applies `normalize`.
MUST_CHECK Status arrays_check_values(Lowering *lowering, const ModelArray *written, Array *array);

// The slot of an array's stencil, flipped for a convolution.
MUST_CHECK Status arrays_stencil(const Site *site, int number, bool flipped, int *slot);

const Shape *arrays_shape(const Lowering *lowering, int number);

// The index of an array among the program's matrices.
MUST_CHECK Status arrays_matrix(Lowering *lowering, int number, int *index);

#endif
