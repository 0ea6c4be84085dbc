// Loops that go cell by cell, straight from the grid, testing each read for a boundary.
#ifndef CUSIM_KERNELS_CPU_WALK_H
#define CUSIM_KERNELS_CPU_WALK_H

#include "kernels/cpu/cpu.h"

// Defines the CellFunction loop_NUMBER. It follows cell_emit_support.
void walk_emit(const Program *program, Text *out, const Loop *loop, int number);

// Reductions add to each thread's partials.
MUST_CHECK Status walk_launch(Cpu *cpu, const Loop *loop, const Launch *launch, Error *error);

#endif
