// Loops that go cell by cell, straight from the grid, testing each read for a boundary.
#ifndef CUSIM_KERNELS_CPU_CELLWISE_H
#define CUSIM_KERNELS_CPU_CELLWISE_H

#include "kernels/cpu/cpu.h"
#include "plan/boxes.h"

// Defines the CellFunction OWN(entry). It follows cell_emit_support.
void cellwise_emit(const Program *program, Text *out, const Loop *loop);

// Roughly what a box takes one thread.
double cellwise_cycles(const Loop *loop, const Box *box);

// If there are `boxes`, all other cells keep their values. Reductions add to each thread's
// partials.
MUST_CHECK Status cellwise_launch(Cpu *cpu, const Loop *loop, const Boxes *boxes,
                                  const Launch *launch, Error *error);

#endif
