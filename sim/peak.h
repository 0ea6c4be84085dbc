// Finds where a field of the engine's snapshot is largest, and which waves it holds there. Calls
// are collective, and their results do not depend on the ranks.
#ifndef CUSIM_SIM_PEAK_H
#define CUSIM_SIM_PEAK_H

#include "kernels/engine.h"
#include "model/growth.h"

// Gives the first cell of the greatest size, and its size. NaN is greater than infinity. The search
// ends early, after some of the rows or planes, if it has found `enough`.
MUST_CHECK Status peak_find(const Program *program, Engine *engine, int field, double enough,
                            int64_t cell[AXES], double *size, Error *error);

// Moves growth->cell to the peak near it, and fills in the rest of what lies around the peak.
MUST_CHECK Status peak_examine(const Program *program, Engine *engine, Growth *growth,
                               Error *error);

#endif
