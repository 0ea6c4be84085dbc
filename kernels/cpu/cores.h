// What the processor offers this process.
#ifndef CUSIM_KERNELS_CPU_CORES_H
#define CUSIM_KERNELS_CPU_CORES_H

#include "base/text.h"

// This rank's share of the cores, by affinity, control-group quota and OMP_NUM_THREADS.
int cores_share(void);

// How much one core can keep in a cache that is fast enough to stream from.
double cores_cache_bytes(void);

// Appends what decides the instructions that a compiler may use here.
void cores_add_signature(Text *text);

#endif
