// Runs kernels/cones/ on the threads, a tile each.
#ifndef CUSIM_KERNELS_CPU_CONES_H
#define CUSIM_KERNELS_CPU_CONES_H

#include "kernels/cpu/code.h"

typedef void TileFunction(const ConeWork *work, void *const *buffers, int tile, void *windows,
                          const void *const *numbers);

typedef struct {
    const Cones *cones;
    int nodes, library;
    const void *numbers[NUMBER_ARRAYS];
    TileFunction *function; // once it is linked
} CpuCones;

extern const ConeTraits cpu_cone_traits;

// Appends its source, which is a library of its own, so the preprocessor is told to skip it.
void cpu_cones_emit(CpuCones *own, Text *text);

// Adds its library to those that the next code_compile builds, after which it can be linked.
void cpu_cones_request(CpuCones *own, Code *code);
MUST_CHECK Status cpu_cones_link(CpuCones *own, const Code *code, Error *error);

MUST_CHECK Status cpu_cones_launch(Cpu *cpu, const CpuCones *own, const Launch *launch,
                                   Error *error);

#endif
