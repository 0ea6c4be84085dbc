// A rough model of how long a ring kernel takes. It only has to put good shapes near the front.
#ifndef CUSIM_KERNELS_CUDA_RING_COST_H
#define CUSIM_KERNELS_CUDA_RING_COST_H

#include "kernels/cuda/ring/shape.h"

// What one thread does for one patch of a level.
typedef struct {
    double instructions, doubles, shared_cycles;
    double loads; // from global memory, that it waits for
} PatchWork;

typedef struct {
    const Interior *interior; // or NULL, for the march that suits any block
    PatchWork *levels;
    int registers; // that a thread needs so as not to spill
} MarchWork;

typedef struct {
    MarchWork general, inner; // the second only if the levels have an interior
    double code;              // instructions
} RingWork;

RingWork ring_work(const RingSchedule *schedule);
void ring_work_free(RingWork *work);

// How the slices of a launch are divided among blocks.
typedef struct {
    int span;
    double seconds;
} RingDivision;

RingDivision ring_divide(const Gpu *gpu, const RingShape *shape, const RingSchedule *schedule,
                         const RingWork *work, const Box *box);

#endif
