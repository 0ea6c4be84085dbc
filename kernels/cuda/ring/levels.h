// Some iterations of a sweep as a list of levels: each stage of each form, with every load traced
// to the value that it reads. See templates/ring.cuh.
//
// Axes here are those of a tile: x, then rows, then slices. A 2D grid has one row.
#ifndef CUSIM_KERNELS_CUDA_RING_LEVELS_H
#define CUSIM_KERNELS_CUDA_RING_LEVELS_H

#include "kernels/cuda/ring/order.h"
#include "plan/sweep.h"

enum { ALONG_X, ALONG_R, ALONG_S };

// Turns a grid's axis into a tile's, and back.
static inline int ring_axis(const Grid *grid, int axis) {
    return grid->dimensions == 2 && axis > 0 ? 3 - axis : axis;
}

// An input, or what a level computes, together with the walls that it is read through.
typedef struct {
    int level;     // or -1 for an input
    int number;    // of the level's output, or of the input
    int view;      // or -1 if no cell beyond a wall is read
    int iteration; // at which its walls are evaluated
    bool is_kept;
    // Whether it is computed and has a wall that folds, so that ghost cells are filled in its ring.
    bool folds;
    Footprint outside; // how far beyond the grid it is read
    Footprint region;  // how far beyond the tile it is needed
} Source;

typedef struct {
    NodeId load;
    int source;
    int32_t offset[AXES];
} Read;

// A field that the kernel stores.
typedef struct {
    int field, level, number;
} Result;

typedef struct {
    int iteration;
    NodeId *outputs;
    int output_count;
    Read *reads; // by node, rising
    int read_count;
    Order order;
    Footprint outside; // how far beyond the grid it runs, which only one of kept values does
    Footprint region;  // how far beyond the tile it runs
} Level;

typedef struct Interior Interior;

typedef struct {
    const Program *program;
    const Sweep *sweep;
    int form, depth;
    Arena arena;
    Level *levels;
    Source *sources;
    Result *results;
    int *inputs; // fields
    int level_count, source_count, result_count, input_count;
    const Interior *interior; // as from interior_attach, or NULL
} Levels;

// For a sweep with no filter, in 2D or 3D.
Levels *levels_new(const Program *program, const Sweep *sweep, int form, int depth);
void levels_free(Levels *levels);

// The sides of a source along a tile's axis. Without a view, they wrap or are blank.
void levels_sides(const Levels *levels, const Source *source, int axis, Side sides[2]);

// How far beyond the tile anything is computed or read along an axis, either way.
int levels_halo(const Levels *levels, int axis);

const Read *levels_find_read(const Level *level, NodeId load);

// How far from its own slice a read of a source that folds may land, if it is near a wall.
int levels_folded_reach(const Levels *levels, const Level *reader, const Read *read);

#endif
