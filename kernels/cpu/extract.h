// Runs an extract stage, whose loop goes cell by cell.
#ifndef CUSIM_KERNELS_CPU_EXTRACT_H
#define CUSIM_KERNELS_CPU_EXTRACT_H

#include "kernels/cpu/cpu.h"

MUST_CHECK Status cpu_extract(Cpu *cpu, const Loop *loop, const Launch *launch, Error *error);

#endif
