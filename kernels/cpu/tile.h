// Runs a pipeline over the tiles of a launch.
#ifndef CUSIM_KERNELS_CPU_TILE_H
#define CUSIM_KERNELS_CPU_TILE_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/tiling.h"

// The loops must be compiled for `variant`. Reductions add to each thread's partials.
MUST_CHECK Status tile_launch(Cpu *cpu, const Pipeline *pipeline, const Tiling *tiling,
                              Variant variant, SweepCounter counter, const Launch *launch,
                              Error *error);

#endif
