// Lowers the statements and inner loops of `update`.
#ifndef CUSIM_MODEL_LOWER_UPDATE_H
#define CUSIM_MODEL_LOWER_UPDATE_H

#include "model/lower/stages.h"

MUST_CHECK Status update_lower(Lowering *lowering, Stages *stages);

#endif
