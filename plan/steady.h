// Finds the reductions of a sample that give the same at every step, such as the least value of a
// field that no step assigns.
#ifndef CUSIM_PLAN_STEADY_H
#define CUSIM_PLAN_STEADY_H

#include "model/program.h"

// Moves them from Program.sample to Program.steady.
void steady_take_out(Program *program);

#endif
