// Von Neumann's analysis of linear equations with constant coefficients.
#ifndef CUSIM_MODEL_LOWER_STABILITY_H
#define CUSIM_MODEL_LOWER_STABILITY_H

#include "model/lower/statement.h"

// Warns if the integrator amplifies a Fourier mode that the equations do not, and gives the largest
// stable dt. Walls are ignored. Other models, and very large ones, pass unexamined.
void stability_check(Lowering *lowering, const Statement *rates, int count);

#endif
