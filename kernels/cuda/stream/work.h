// Counts what a flow compiles to. Only speed depends on it.
#ifndef CUSIM_KERNELS_CUDA_STREAM_WORK_H
#define CUSIM_KERNELS_CUDA_STREAM_WORK_H

#include "kernels/cuda/stream/flow.h"

// What one warp does with one slice.
typedef struct {
    double instructions;
    double code;            // those, and the slow paths among them
    double floats, doubles; // those for each arithmetic unit
    double branches;        // to slow paths for rare operands
    double shared_cycles;   // shuffles and halo rows
    double registers;       // kept from slice to slice, or up to a branch
    double delayed;         // those of them that wait for more than a trip
    double longest_wait;
    double halo_rows, lag;
} TripWork;

// Of a scheduled flow.
TripWork work_count(const Flow *flow, const StreamJob *job);

// How often to unroll the march, unless the shape says.
int work_unroll(const TripWork *work);

#endif
