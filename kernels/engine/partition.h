// How the grid is cut into blocks, one a rank. Blocks are numbered like cells, x fastest.
#ifndef CUSIM_KERNELS_ENGINE_PARTITION_H
#define CUSIM_KERNELS_ENGINE_PARTITION_H

#include "plan/footprint.h"

enum { NO_RANK = -1 };

typedef struct {
    Grid grid;
    int counts[AXES];         // of blocks along each axis
    int count;                // in all: the ranks from this one up are idle
    int reach[AXES];          // the farthest that any one stage reads, if there are several blocks
    int64_t halo_limit[AXES]; // the deepest halo that every block is thicker than
    int busiest;              // the rank with the most cells and halos

    int rank; // this one
    bool idle;
    Box owned; // on an idle rank the first block, to plan with
} Partition;

// Cuts the grid for as many of `rank_count` ranks as can have a block that is thick enough for any
// one stage, and among those ways, in the one with the least halo.
Partition partition_choose(const Program *program, int rank, int rank_count);

// Cuts it into the given numbers of blocks, or fails with STATUS_INPUT if they would be too thin.
MUST_CHECK Status partition_make(const Program *program, int rank, const int counts[AXES],
                                 Partition *partition, Error *error);

// The cells of any rank; none if it is idle.
Box partition_block(const Partition *partition, int rank);

// The rank that owns a cell of the grid.
int partition_owner(const Partition *partition, const int64_t cell[AXES]);

// A bit for each axis that is cut, as Setup.cut.
unsigned partition_cut(const Partition *partition);

// This rank's block with halos of these depths, as Layout.held.
Box partition_held(const Partition *partition, const int64_t halo[AXES]);

// A direction is a step of -1, 0 or 1 along each axis: towards a face, an edge or a corner.
enum { DIRECTIONS = 27 };

static inline int direction_step(int direction, int axis) {
    return direction / (axis == 0 ? 1 : axis == 1 ? 3 : 9) % 3 - 1;
}

static inline int direction_opposite(int direction) {
    return DIRECTIONS - 1 - direction;
}

// The rank that lies in a direction from one that is not idle, or NO_RANK.
int partition_neighbour(const Partition *partition, int rank, int direction);

// A halo that is to grow from one footprint to a wider one.
typedef struct {
    Footprint fresh, wanted;
} HaloGrowth;

// What a block then gets from the neighbour in a direction, or sends to it. It may be empty.
typedef enum { HALO_RECEIVED, HALO_SENT } HaloPart;
Box partition_halo(const Box *block, const HaloGrowth *growth, int direction, HaloPart part);

// The bytes of a field that the busiest rank then receives.
double partition_halo_bytes(const Partition *partition, const Program *program, int field,
                            const HaloGrowth *growth);

#endif
