// Groups the statements of a step by dependence, so that how they were split or ordered does not
// decide the speed.
//
// A statement that reads a neighbour of a value must wait until that value is known everywhere. All
// others can join the statements before them, and take their values directly. So each run of map
// stages becomes as few stages as those waits allow.
#ifndef CUSIM_PLAN_MERGE_H
#define CUSIM_PLAN_MERGE_H

#include "model/program.h"

void merge_stages(Program *program);

#endif
