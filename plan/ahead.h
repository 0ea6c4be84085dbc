// Hands the scalars that no field bears on, such as a counter or a ramp, to the host.
//
// The host works them out ahead of the steps, and kernels find their values in the clock. So no
// stage sets them any more, and steps can share a pass as if they were functions of time.
#ifndef CUSIM_PLAN_AHEAD_H
#define CUSIM_PLAN_AHEAD_H

#include "model/program.h"

// Sets Program.ahead.
void ahead_find(Program *program);

#endif
