// How the grid is cut across its slowest axis, one slab a rank.
#ifndef CUSIM_KERNELS_ENGINE_SLAB_H
#define CUSIM_KERNELS_ENGINE_SLAB_H

#include "model/program.h"

enum { NO_RANK = -1 };

typedef struct {
    int axis;
    int count; // of slabs: the ranks from this one up are idle
    bool idle; // `owned` is then the first slab, to plan with
    Box owned;
    int neighbours[2];  // the ranks below and above, or NO_RANK
    int64_t halo_limit; // the deepest halo that every slab is thicker than
} Slab;

// The slab of one rank. All are thick enough for any one stage.
Slab slab_cut(const Program *program, int rank, int rank_count);

// The slab with its halos, as Layout.held.
Box slab_held(const Slab *slab, int64_t halo);

#endif
