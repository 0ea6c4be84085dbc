// Lowers what a run records: samples of the diagnostics, and frames.
#ifndef CUSIM_MODEL_LOWER_OUTPUTS_H
#define CUSIM_MODEL_LOWER_OUTPUTS_H

#include "model/lower/stages.h"

// The series, `until` and `expect`.
MUST_CHECK Status outputs_lower_sample(Lowering *lowering, Stages *stages);

// The output's fields, with a temporary for each that is a definition.
MUST_CHECK Status outputs_lower_frame(Lowering *lowering, Stages *stages);

#endif
