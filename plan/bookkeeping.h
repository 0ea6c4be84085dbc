// Moves the stages that keep the books of a step, its reductions and scalars, out from between its
// map stages where they do not depend on each other. The maps on either side can then share a pass.
#ifndef CUSIM_PLAN_BOOKKEEPING_H
#define CUSIM_PLAN_BOOKKEEPING_H

#include "model/program.h"

void bookkeeping_move_aside(Program *program);

#endif
