// Lowers what a run records: samples of the diagnostics, and frames.
#ifndef CUSIM_MODEL_LOWER_OUTPUTS_H
#define CUSIM_MODEL_LOWER_OUTPUTS_H

#include "model/lower/stages.h"
#include "model/lower/symbols.h"

// The series, `until` and `expect`.
MUST_CHECK Status outputs_lower_sample(Lowering *lowering, Stages *stages);

// Finds the fields and definitions that a setting lists, or all fields if it is absent. The array
// is in the scratch arena.
MUST_CHECK Status outputs_list(Lowering *lowering, const Formulas *names, const char *setting,
                               Symbol ***symbols, int *count);

// The output's fields, with a temporary for each that is a definition.
MUST_CHECK Status outputs_lower_frame(Lowering *lowering, Stages *stages);

#endif
