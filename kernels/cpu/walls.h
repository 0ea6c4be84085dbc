// The functions that fill ghost cells, beyond the walls. Views with equal sides share them.
#ifndef CUSIM_KERNELS_CPU_WALLS_H
#define CUSIM_KERNELS_CPU_WALLS_H

#include "base/text.h"
#include "kernels/cpu/loop.h"

typedef struct {
    int axis; // of the grid
    Side side;
    Compiled compiled;
} WallCode;

// A zeroed Walls is empty.
typedef struct {
    WallCode *walls;
    int count;
} Walls;

// The number of the wall for one side of a view, or -1.
int walls_find(const Walls *walls, const View *view, int axis, int side);
int walls_add(Walls *walls, const View *view, int axis, int side);

// Defines the CellFunction OWN(entry).
void walls_emit(const WallCode *wall, const Program *program, Text *out);

bool walls_are_equal(const View *a, const View *b);
bool walls_read_clock(const Program *program, const View *view);

#endif
