// The functions that fill cells beyond the walls. Views with equal sides share them.
#ifndef CUSIM_KERNELS_CPU_WALLS_H
#define CUSIM_KERNELS_CPU_WALLS_H

#include "base/text.h"
#include "kernels/cpu/templates/cpu_calls.h"
#include "model/program.h"

typedef struct {
    int axis; // of the grid
    Side side;
    CellFunction *function; // once compiled
} WallCode;

// A zeroed Walls is empty.
typedef struct {
    WallCode *walls;
    int count;
} Walls;

// The number of the wall for one side of a view, or -1.
int walls_find(const Walls *walls, const View *view, int axis, int side);
void walls_add(Walls *walls, const View *view, int axis, int side);

// Defines the CellFunction wall_N for each.
void walls_emit(const Walls *walls, const Program *program, Text *out);

bool walls_are_equal(const View *a, const View *b);
bool walls_read_clock(const Program *program, const View *view);

#endif
