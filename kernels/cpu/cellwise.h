// Loops that go cell by cell, straight from the grid, testing each read for a boundary.
#ifndef CUSIM_KERNELS_CPU_CELLWISE_H
#define CUSIM_KERNELS_CPU_CELLWISE_H

#include "kernels/cpu/cpu.h"
#include "plan/boxes.h"

// Defines the CellFunction OWN(entry). It follows cell_emit_support.
void cellwise_emit(const Program *program, Text *out, const Loop *loop);

// Roughly what a box takes one thread.
double cellwise_cycles(const Loop *loop, const Box *box);

// Evaluates up to SUM_RUN cells along x, at the start of a thread's scratch, and gives the row of
// each output.
size_t cellwise_scratch_bytes(const Loop *loop);
void *const *cellwise_evaluate(const Cpu *cpu, const Loop *loop, const Launch *launch, Cells cells,
                               int thread);

// If there are `boxes`, all other cells keep their values. Reductions add to each thread's
// partials.
MUST_CHECK Status cellwise_launch(Cpu *cpu, const Loop *loop, const Boxes *boxes,
                                  const Launch *launch, Error *error);

#endif
