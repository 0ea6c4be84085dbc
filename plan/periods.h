// Keeps a block that runs only every n steps from holding up the steps in between. Those get a
// routine of their own, without any such block, which is planned and fused as a step by itself.
#ifndef CUSIM_PLAN_PERIODS_H
#define CUSIM_PLAN_PERIODS_H

#include "model/program.h"

// Sets Program.periods, where that can pay. If there are any, the plain step is appended to the
// step as the body of a loop, so that the passes which follow work on both.
void periods_add_plain_step(Program *program);

// Moves that body to Program.plain_step.
void periods_split_step(Program *program);

#endif
