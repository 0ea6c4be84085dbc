// The configs that back ends are compared on. `scale` multiplies the side of a 2D grid, and the
// other grids grow to as many cells.
#ifndef CUSIM_TESTS_CONFORMANCE_MODELS_H
#define CUSIM_TESTS_CONFORMANCE_MODELS_H

#include "base/text.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

// The first cases cover the language. The rest try each boundary kind, in each dimension, at sizes
// around tile edges; up to `pack` of those become the fields of one model, which compiles sooner.
// Returns how many cases the config covers, from `number` on, which is 0 past the last.
int case_write(int number, int pack, int scale, Text *config);

void random_model_write(int seed, int scale, Text *config);

// `edge` cells, scaled, and then `excess` more.
static inline long scaled_size(int edge, int excess, int dimensions, int scale) {
    return edge * lround(pow(scale, 2.0 / dimensions)) + excess;
}

#endif
