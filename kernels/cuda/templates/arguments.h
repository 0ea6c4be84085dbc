// What the host passes to the one-step kernels. Both include this text.
#ifndef CUSIM_KERNELS_CUDA_TEMPLATES_ARGUMENTS_H
#define CUSIM_KERNELS_CUDA_TEMPLATES_ARGUMENTS_H

#ifndef CUSIM_KERNELS_MEAN_H
#include "kernels/mean.h"
#endif

enum { WARP_THREADS = 32, BLOCK_THREADS = 256, VECTOR_BYTES = 16, MOST_REDUCTIONS = 12 };
enum { FILTER_BYTES = 64 }; // of the sums that a thread of templates/filter.cu makes

// What the blocks of a reduction add their partials to. It is all zero between launches.
typedef struct {
    Partial partials[MOST_REDUCTIONS];
    unsigned finished_blocks;
} Accumulator;

typedef struct {
    int64_t cell[3];
    int scalar, is_owned;
} Probe;

// Of a map or a reduction. Its buffers follow it, each moved to where cell (0, 0, 0) would be.
typedef struct {
    int64_t begin,
        end; // indices on the slab axis, runs of a grid, points of a line, or cells of boxes
    int64_t step, pass;
    const double *clock;
    double *scalars;

    int64_t segment; // how far one thread of a map goes along the slab axis

    int64_t across[2][2]; // the range of x and of y, for where ranks cut them

    const Probe *probes;
    uint64_t *keys; // of the probes, as in a Partial; or NULL to set their scalars

    Accumulator *accumulator;
    Partial *results; // or NULL to set scalars[targets[i]]
    int targets[MOST_REDUCTIONS];
    double factors[MOST_REDUCTIONS], divisors[MOST_REDUCTIONS];
} Work;

// The cells of a launch's boxes are numbered one box after another. These follow its buffers.
enum { LAUNCH_BOXES = 12 };

typedef struct {
    int64_t first, end; // of its numbers
    int64_t origin[3], width, height;
} NumberedBox;

// Of an extract stage. It follows the buffers.
typedef struct {
    int64_t first[3], stride[3], count[3]; // the owned cells of the lattice
    int64_t threads[3];
    int64_t kept; // the items of one value
    void *items;

    // Of means. A launch with `earlier_shares` evaluates nothing, and only merges those.
    int lanes; // threads along x that merge their shares within a warp
    int64_t shares, earlier_shares;
    Subtotal *subtotals; // by share, then item
    double terms;
    bool wants_subtotals;
} Extraction;

typedef struct {
    const void *left, *right;
    void *product;
} Factors;

typedef struct {
    const double *from;
    double *to;
    int count;
} ScalarCopy;

// Boxes of buffers, from their first cells, and where they lie dense. A row of blocks moves each.
enum { LAUNCH_PARCELS = 64 };

typedef struct {
    void *spread, *dense;
    int64_t pitch, plane, width, height, cells;
} ParcelBox;

typedef struct {
    ParcelBox boxes[LAUNCH_PARCELS];
    int packs;
} ParcelMove;

#endif
