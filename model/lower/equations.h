// Lowers rates to the stages of a Runge-Kutta step.
#ifndef CUSIM_MODEL_LOWER_EQUATIONS_H
#define CUSIM_MODEL_LOWER_EQUATIONS_H

#include "model/lower/stages.h"

// Binds the model's equations, and appends the stages that advance them by dt.
MUST_CHECK Status equations_lower(Lowering *lowering, Stages *stages);

#endif
