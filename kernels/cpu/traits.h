// What the writer of vector code needs to know of each node.
#ifndef CUSIM_KERNELS_CPU_TRAITS_H
#define CUSIM_KERNELS_CPU_TRAITS_H

#include "model/program.h"

typedef struct {
    bool varies; // along x
    bool moves;  // from row to row, or slice to slice
    bool loads;  // if so, `last` is the offset of its last load in memory, on a tile's axes
    int last[AXES];
    int depth;    // the longest chain of operations that leads to it
    double bound; // of an int's magnitude
} Traits;

// One for each node, in a malloc'd array.
Traits *traits_find(const Program *program);

// Whether every index, with the halo of a tile, fits 32 bits.
bool traits_index_is_narrow(const Grid *grid);

// Orders offsets as cells lie in memory: the last number counts most.
int traits_compare(const int *a, const int *b, int length);

#endif
