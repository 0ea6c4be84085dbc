// Lowers the statements and inner loops of `update` and time.each_stage.
#ifndef CUSIM_MODEL_LOWER_UPDATE_H
#define CUSIM_MODEL_LOWER_UPDATE_H

#include "model/lower/leaves.h"
#include "model/lower/stages.h"
#include "model/lower/step.h"

MUST_CHECK Status update_lower(Lowering *lowering, const Step *step, Stages *stages);

// Appends time.each_stage, for the values that the context stands for.
MUST_CHECK Status update_lower_stage(Lowering *lowering, const Step *step, const Context *context,
                                     Stages *stages);

#endif
