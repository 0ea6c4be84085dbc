// Lists the shapes of a ring kernel that are worth trying for a sweep.
#ifndef CUSIM_KERNELS_CUDA_RING_PLAN_H
#define CUSIM_KERNELS_CUDA_RING_PLAN_H

#include "kernels/cuda/ring/cost.h"

typedef struct {
    RingShape shape;
    double seconds; // of an iteration, on average
} RingDesign;

// What keeps a sweep from having any ring kernel, or NULL.
const char *ring_obstacle(const Program *program, const Sweep *sweep);

// Whether a kernel's arguments have room for all its buffers.
bool ring_takes(const Levels *levels);

// The best few tiles for each style, the likeliest first, in a malloc'd array.
RingDesign *ring_designs(const Gpu *gpu, const Sweep *sweep, const Wish *wish, int *count);

// Estimates one shape, if it fits the device.
bool ring_adopt(const Gpu *gpu, const Sweep *sweep, const Wish *wish, const RingShape *shape,
                RingDesign *design);

#endif
