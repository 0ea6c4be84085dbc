// The numbers that frame a run: its grid, its time axis, and its intervals.
#ifndef CUSIM_MODEL_LOWER_DOMAIN_H
#define CUSIM_MODEL_LOWER_DOMAIN_H

#include "model/lower/lowering.h"

// Checks that the required settings are there, before any name is declared.
MUST_CHECK Status domain_check(Lowering *lowering);

// nx, dx and dt are names with formulas, so that they and the parameters can use one another.
MUST_CHECK Status domain_attach_formulas(Lowering *lowering);

// Works out the grid, dt, the start, the seed and the parameters, in the order that they need.
MUST_CHECK Status domain_resolve(Lowering *lowering);

// Works out a stride from one number, or one for each axis. It is 1 where there is none.
MUST_CHECK Status domain_stride(Lowering *lowering, const Formulas *list, const char *setting,
                                int64_t stride[AXES]);

// Works out the number of steps, the intervals and the stride.
MUST_CHECK Status domain_schedule(Lowering *lowering);

#endif
