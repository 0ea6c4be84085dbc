// Lowers the statements and inner loops of `update`.
#ifndef CUSIM_MODEL_LOWER_UPDATE_H
#define CUSIM_MODEL_LOWER_UPDATE_H

#include "model/lower/stages.h"
#include "model/lower/step.h"

MUST_CHECK Status update_lower(Lowering *lowering, const Step *step, Stages *stages);

#endif
