// What the host and a streaming kernel agree on. Both include this.
#ifndef CUSIM_KERNELS_CUDA_TEMPLATES_STREAM_LAUNCH_H
#define CUSIM_KERNELS_CUDA_TEMPLATES_STREAM_LAUNCH_H

#ifndef __CUDACC_RTC__
#include <stdint.h>
#endif

// Smaller operands, zero apart, take the careful forms of templates/guess.cuh.
enum { LEAST_FLOAT_EXPONENT = -80, LEAST_DOUBLE_EXPONENT = -880 };
// These lift the remainders of such operands into the normal range.
enum { FLOAT_LIFT_EXPONENT = 90, DOUBLE_LIFT_EXPONENT = 400 };

// Along an axis that tiles cut: where the first starts, the cells to compute, and those in memory.
typedef struct {
    int first, begin, end, held_begin, held_end;
} StreamSide;

// What a launch is told, ahead of its buffers.
typedef struct {
    const double *clock; // the row of the first iteration
    const double *scalars;
    int64_t step, pass;
    // Along the slab axis: the cells to compute, and those in memory.
    int begin, end, held_begin, held_end;
    // Block b marches `span` slices from begin + b * span - lead, within [begin, end).
    int span, lead;
    int uncut;       // a longer march takes the slices near a wall apart
    int pipe_stages; // in use
    int leads_cones;
    StreamSide sides[2];
} StreamLaunch;

#endif
