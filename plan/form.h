// Writes a stage as a form: stages that fill kept fields, and then the stage's own stores.
#ifndef CUSIM_PLAN_FORM_H
#define CUSIM_PLAN_FORM_H

#include "plan/shifts.h"

// `kept` is by value.
Routine form_build(Program *program, const Stage *stage, const Shifts *shifts, const bool *kept);

#endif
