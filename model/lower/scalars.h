// The scalars that are part of the state: the user's, and those of a varying step.
#ifndef CUSIM_MODEL_LOWER_SCALARS_H
#define CUSIM_MODEL_LOWER_SCALARS_H

#include "model/lower/stages.h"

// Numbers them, ahead of any other scalar.
void scalars_declare(Lowering *lowering);

// Binds time.dt and time.dt_every, once the grid is known.
MUST_CHECK Status scalars_bind_dt(Lowering *lowering);

// Sets Program.dt, and appends the stages that it needs.
MUST_CHECK Status scalars_lower_dt(Lowering *lowering, Stages *stages);

#endif
