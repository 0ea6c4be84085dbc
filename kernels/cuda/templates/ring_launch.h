// What the host and a ring kernel agree on. Both include this.
#ifndef CUSIM_KERNELS_CUDA_TEMPLATES_RING_LAUNCH_H
#define CUSIM_KERNELS_CUDA_TEMPLATES_RING_LAUNCH_H

#ifndef __CUDACC_RTC__
#include <stdint.h>
#endif

// What a launch is told, ahead of its buffers.
typedef struct {
    const double *clock; // the row of the first iteration
    const double *scalars;
    int64_t step, pass;
    // Along x, the rows and the slices: the cells to compute, and those in memory.
    int begin[3], end[3], held_begin[3], held_end[3];
    unsigned tiles_x;
    int span; // of the slices that one block computes
    // The interior, along x, the rows and the slices. Its slices lie within those to compute.
    int inner_begin[3], inner_end[3];
    int leads_cones;
} RingLaunch;

#endif
