// What a launch of a streaming kernel is told, ahead of its buffers. The host includes this too.
#ifndef CUSIM_KERNELS_CUDA_TEMPLATES_STREAM_LAUNCH_H
#define CUSIM_KERNELS_CUDA_TEMPLATES_STREAM_LAUNCH_H

#ifndef __CUDACC_RTC__
#include <stdint.h>
#endif

typedef struct {
    const double *clock; // the row of the first iteration
    const double *scalars;
    int64_t step, pass;
    // Along the slab axis: the cells to compute, and those in memory.
    int begin, end, held_begin, held_end;
    // Block b walks `span` slices from begin + b * span - lead, within [begin, end).
    int span, lead;
    int first_tile; // in 1D
} StreamLaunch;

#endif
