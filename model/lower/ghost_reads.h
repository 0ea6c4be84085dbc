// Checks that every read past a wall gets a value that was meant for it.
#ifndef CUSIM_MODEL_LOWER_GHOST_READS_H
#define CUSIM_MODEL_LOWER_GHOST_READS_H

#include "model/lower/footprint.h"

// `footprints` are those of the lowering's roots, and need not be thorough. `nonzero_sides` is the
// set on which the top-level boundary has a g other than 0.
MUST_CHECK Status ghost_reads_check(Lowering *lowering, const Footprint *footprints,
                                    int nonzero_sides);

#endif
