// Lowers the config's `records`.
#ifndef CUSIM_MODEL_LOWER_RECORDS_H
#define CUSIM_MODEL_LOWER_RECORDS_H

#include "model/lower/lowering.h"

MUST_CHECK Status records_lower(Lowering *lowering);

#endif
