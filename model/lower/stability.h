// The warning before a run, for linear models with constant coefficients.
#ifndef CUSIM_MODEL_LOWER_STABILITY_H
#define CUSIM_MODEL_LOWER_STABILITY_H

#include "model/lower/lowering.h"

// Warns if the step amplifies a wave in a way that a smaller dt would stop, and gives the largest
// stable dt. Walls are ignored. Other models, and very large ones, pass unexamined.
void stability_check(const Lowering *lowering);

#endif
