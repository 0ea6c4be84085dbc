// Lowers rates to the stages of a Runge-Kutta step.
#ifndef CUSIM_MODEL_LOWER_EQUATIONS_H
#define CUSIM_MODEL_LOWER_EQUATIONS_H

#include "model/lower/stages.h"
#include "model/lower/step.h"

// Appends the stages that advance the fields with rates by dt.
MUST_CHECK Status equations_lower(Lowering *lowering, const Step *step, Stages *stages);

#endif
