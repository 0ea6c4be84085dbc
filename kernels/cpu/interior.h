// Finds the interior of a loop: the box in which its conditions of position have one outcome, and
// its packed fields store nothing.
#ifndef CUSIM_KERNELS_CPU_INTERIOR_H
#define CUSIM_KERNELS_CPU_INTERIOR_H

#include "kernels/cpu/loop.h"

// Sets Loop.interior and Loop.settled, and takes the work that guards skip off Loop.cycles.
void interior_find(const Program *program, Loop *loop);

#endif
