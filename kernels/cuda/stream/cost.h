// A model of how long streaming kernels take. Only speed depends on it.
#ifndef CUSIM_KERNELS_CUDA_STREAM_COST_H
#define CUSIM_KERNELS_CUDA_STREAM_COST_H

#include "kernels/cuda/gpu.h"
#include "kernels/cuda/stream/flow.h"

// What one warp does with one slice.
typedef struct {
    double instructions;
    double code;            // those, and the slow paths among them
    double floats, doubles; // those for each arithmetic unit
    double branches;        // to slow paths for rare operands
    double shared_cycles;   // shuffles and seams
    double registers;       // kept from slice to slice, or up to a branch
    double seams, lag;
} Work;

// A shape with what the model needs to know of it.
typedef struct {
    StreamShape shape;
    Tiling tilings[2];
    Work work;
    int results, stored;
    bool may_spill; // it fits its registers only if the compiler is thrifty
} Candidate;

// How a launch divides its slices among blocks; see StreamLaunch.
typedef struct {
    int blocks, span, lead;
    double seconds;
} Division;

// Of a scheduled flow.
Work cost_work(const Flow *flow, const StreamJob *job);

// The registers that a thread needs so as not to spill.
int cost_registers(const StreamJob *job, const Candidate *candidate);

// The quickest division of slices [begin, end).
Division cost_divide(const GpuLimits *limits, const StreamJob *job, const Candidate *candidate,
                     int64_t begin, int64_t end);

// One iteration over `cells` cells, with a general kernel for each stage. `work` is for one cell.
double cost_unfused(const GpuLimits *limits, const StreamJob *job, const Work *work, double cells);

// A block with more than this many times the slices that a wall affects walks those apart.
enum { CUT_RATIO = 10 };

#endif
