// Makes costly functions of one coordinate cheap, by evaluating them along their axis once.
//
// A condition that holds, or fails, on at most two spans becomes tests of the index. Any other
// becomes a *line*: a lookup by the index, which all shifts of the function share.
#ifndef CUSIM_PLAN_LINES_H
#define CUSIM_PLAN_LINES_H

#include "model/program.h"

// Rewrites the step.
void lines_make(Program *program);

#endif
