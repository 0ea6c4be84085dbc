// Loops that go cell by cell, straight from the grid, testing each read for a boundary.
#ifndef CUSIM_KERNELS_CPU_CELLWISE_H
#define CUSIM_KERNELS_CPU_CELLWISE_H

#include "kernels/cpu/cpu.h"

// Defines the CellFunction OWN(entry). It follows cell_emit_support.
void cellwise_emit(const Program *program, Text *out, const Loop *loop);

// Reductions add to each thread's partials.
MUST_CHECK Status cellwise_launch(Cpu *cpu, const Loop *loop, const Launch *launch, Error *error);

#endif
