// Lowers the fields' initial values.
#ifndef CUSIM_MODEL_LOWER_INITIAL_H
#define CUSIM_MODEL_LOWER_INITIAL_H

#include "model/lower/stages.h"

MUST_CHECK Status initial_lower(Lowering *lowering, Stages *stages);

#endif
