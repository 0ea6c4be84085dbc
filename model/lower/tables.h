// The config's arrays, as filters and as matrices.
#ifndef CUSIM_MODEL_LOWER_TABLES_H
#define CUSIM_MODEL_LOWER_TABLES_H

#include "model/lower/bind.h"

// Checks every array. One that is given by a formula is computed when it is first used.
MUST_CHECK Status tables_bind(Lowering *lowering);

// The slot of an array's stencil, flipped for a convolution.
MUST_CHECK Status tables_stencil(const Site *site, int array, bool flipped, int *slot);

const Shape *tables_shape(const Lowering *lowering, int array);

// The index of an array among the program's matrices.
MUST_CHECK Status tables_matrix(Lowering *lowering, int array, int *index);

#endif
