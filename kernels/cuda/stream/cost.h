// A model of how long streaming kernels take. Only speed depends on it.
#ifndef CUSIM_KERNELS_CUDA_STREAM_COST_H
#define CUSIM_KERNELS_CUDA_STREAM_COST_H

#include "kernels/cuda/gpu.h"
#include "kernels/cuda/stream/work.h"

// A shape with what the model needs to know of it.
typedef struct {
    StreamShape shape;
    Tiling tilings[2];
    TripWork work;
    double end_instructions,
        end_registers; // of the body for the ends of a march, over those of `work`
    int results, stored;
    bool may_spill; // it fits its registers only if the compiler is thrifty
    double seconds; // of an iteration, on average
} Design;

// How a launch divides its slices among blocks; see StreamLaunch.
typedef struct {
    int blocks, span, lead, uncut;
    double seconds;
} Division;

// The registers that a thread needs so as not to spill.
int cost_registers(const StreamJob *job, const Design *design);

// The quickest division of the slices of a box.
Division cost_divide(const GpuLimits *limits, const StreamJob *job, const Design *whole,
                     const Box *box);

#endif
