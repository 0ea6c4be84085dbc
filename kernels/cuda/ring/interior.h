// The middle of the grid, where no wall is near. There, conditions that single out the cells along
// a wall are settled, and fields that are stored only along a wall are 0. Blocks that stay within
// it run a second march, which leaves all that out.
#ifndef CUSIM_KERNELS_CUDA_RING_INTERIOR_H
#define CUSIM_KERNELS_CUDA_RING_INTERIOR_H

#include "kernels/cuda/ring/levels.h"

typedef enum { VARIES, IS_FALSE, IS_TRUE, IS_ZERO } Settled;

// What is left of a level.
typedef struct {
    Settled *values; // by place in its order
    double instructions, doubles;
} InnerLevel;

struct Interior {
    int begin[AXES], end[AXES]; // of the cells whose halos lie within it too, on a tile's axes
    InnerLevel *levels;
    bool *zeros; // by source
};

// Sets the interior of some levels, unless a second march would save little. Returns them.
Levels *interior_attach(Levels *levels);

// Whether a packed field has no cell there.
bool interior_lacks(const Program *program, int field);

#endif
