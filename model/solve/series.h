// The series that tell of a field's last solve. They are saved scalars, so they resume.
#ifndef CUSIM_MODEL_SOLVE_SERIES_H
#define CUSIM_MODEL_SOLVE_SERIES_H

#include "model/model.h"

typedef enum { SOLVE_ITERATIONS, SOLVE_RESIDUAL, SOLVE_SHIFT, SOLVE_SERIES } SolveSeries;

extern const char *const solve_series_names[SOLVE_SERIES];

// How many of them a field has: none if nothing solves for it, and the shift only with a `mean`.
int solve_series_count(const Model *model, const char *field);

#endif
