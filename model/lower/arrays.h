// The config's arrays, as filters and as matrices, and their values.
#ifndef CUSIM_MODEL_LOWER_ARRAYS_H
#define CUSIM_MODEL_LOWER_ARRAYS_H

#include "model/lower/site.h"

struct Array {
    bool uses_dt;
    const char *setting;
    Shape shape;
    const char *shape_words;
    Root formula;
    double *values;          // x fastest, in the program's arena; NULL until they are needed
    ExprId *symbolic;        // likewise, with dt as a variable, for inline cells that use it
    int stencils[2], matrix; // 1 + the slot, or 0
};

// Refuses values that are not finite, and applies `normalize`.
MUST_CHECK Status arrays_check_values(Lowering *lowering, const ModelArray *written, Array *array);

// Computes the values of an array that a formula gives, unless that has been done.
MUST_CHECK Status arrays_need_values(Lowering *lowering, int number);
// The same for one that has no name.
MUST_CHECK Status arrays_compute(Lowering *lowering, const ModelArray *written, Array *array);

// The slot of an array's stencil, flipped for a convolution.
MUST_CHECK Status arrays_stencil(const Site *site, int number, bool flipped, int *slot);

const Shape *arrays_shape(const Lowering *lowering, int number);

// The index of an array among the program's matrices.
MUST_CHECK Status arrays_matrix(Lowering *lowering, int number, int *index);

#endif
