// Chooses the shape of a streaming kernel from the sweep and the device.
#ifndef CUSIM_KERNELS_CUDA_STREAM_PLAN_H
#define CUSIM_KERNELS_CUDA_STREAM_PLAN_H

#include "kernels/cuda/stream/cost.h"

typedef struct {
    int depth;          // the most iterations in a launch
    int64_t iterations; // that come in a row
    // Wants a kernel for what is left of a run of iterations: `depth` of them, and where pipeline
    // stages can be left out, any smaller number too.
    bool for_remainder;
    Exchange exchange;
    bool cautious; // leaves out the shapes that may spill
} PlanGoal;

enum { MOST_DESIGNS = 16 };

// Gives the quickest shapes that fit the device, in order, and returns how many.
int plan_choose(const GpuLimits *limits, const StreamJob *job, PlanGoal goal,
                Design chosen[MOST_DESIGNS]);

// Takes a shape as it is given, if it is valid and fits the device.
bool plan_adopt(const GpuLimits *limits, const StreamJob *job, const StreamShape *shape,
                Design *chosen);

#endif
