// Where the config's arrays get their values: from data, or from a formula.
#ifndef CUSIM_MODEL_LOWER_ARRAY_SOURCES_H
#define CUSIM_MODEL_LOWER_ARRAY_SOURCES_H

#include "model/lower/lowering.h"

// From here on, binding an array's name checks the array. One that is given by a formula is
// computed when it is first used.
void array_sources_start(Lowering *lowering);

// Gives an array that has its `setting` a shape, and either its values or a formula for them.
MUST_CHECK Status array_sources_read(Lowering *lowering, const ModelArray *written, Array *array);

#endif
