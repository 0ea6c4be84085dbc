// What the processor offers this process.
#ifndef CUSIM_KERNELS_CPU_CORES_H
#define CUSIM_KERNELS_CPU_CORES_H

#include "base/text.h"

// This rank's share of the cores, by affinity, control-group quota and OMP_NUM_THREADS.
int cores_share(void);

typedef struct {
    int threads;
    int vectors_in_line;
    double first_bytes; // of the first cache
    double near_bytes;  // what a core can keep in its own caches
    double far_bytes;   // and in its share of the last one
    double whole_bytes; // all of that one
} Machine;

Machine cores_machine(int threads);

// Appends what decides the instructions that a compiler may use here.
void cores_add_signature(Text *text);

#endif
