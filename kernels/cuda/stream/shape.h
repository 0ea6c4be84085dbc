// The shape of a streaming kernel, and the tiles that it cuts a grid into.
//
// A slice is a row of a 2D grid or a plane of a 3D one; a 1D grid is a single slice. A block
// marches through the slices of one tile, and each thread owns a patch, or register tile, of every
// slice. It keeps `levels` iterations in flight in its registers. In 2D, a block may chain several
// such warps, the pipeline stages, each handing its slices to the next through shared memory.
//
// Starting a march costs too much on a small 2D grid. There a flat shape takes the grid as a single
// plane: a block holds its whole tile in registers, and plays its pipeline stages one after
// another.
#ifndef CUSIM_KERNELS_CUDA_STREAM_SHAPE_H
#define CUSIM_KERNELS_CUDA_STREAM_SHAPE_H

#include "kernels/backend.h"

enum { WARP = 32, CHUNK_BYTES = 16, MAX_PIPE_STAGES = 16, MAX_STREAM_FIELDS = 48 };

// What is to be fused.
typedef struct {
    const Setup *setup;
    const Program *program;
    const Sweep *sweep;
    int reach[AXES]; // of one iteration

    int chunk_cells;     // in one 16-byte access
    bool has_slow_paths; // some operation takes longer on rare operands
    int field_count;     // that take part
    // These follow the shape; see stream_job_for.
    bool is_flat;
    int axis;  // that blocks march along, or -1
    int sides; // the axes that tiles cut: x, or x and y
    // The fields whose values at the start of an iteration matter.
    int inputs[MAX_STREAM_FIELDS], input_count;
} StreamJob;

typedef struct {
    int cells[2];   // in a patch, along x and, if it is a side, y
    int threads[2]; // in a pipeline stage, likewise
    int levels, pipe_stages;
    int ring;     // slices that loads have room for in shared memory
    int resident; // blocks in a multiprocessor
    int unroll;   // of the march; 0 to choose
} StreamShape;

// The tiles along one axis. Tile t covers `width` cells from first + t * stride, and owns `stride`
// of them, after a margin. It also owns a margin that lies against a wall.
typedef struct {
    int width, stride, margin, first;
    int64_t count; // 0 if the margins leave nothing
} Tiling;

// What the fields' values leave a pipeline stage as.
typedef struct {
    // Where there are several pipeline stages, the job's inputs come first, in order.
    int fields[2 * MAX_STREAM_FIELDS], count;
    bool stored[MAX_PIPE_STAGES][2 * MAX_STREAM_FIELDS]; // by pipeline stages in use, less one
} StreamResults;

// False, with the reason, if no shape can fuse the sweep.
bool stream_job_init(StreamJob *job, const Setup *setup, const Sweep *sweep, Text *why_not);

// In 2D, a shape is flat if it has more than one row.
StreamJob stream_job_for(const StreamJob *job, const StreamShape *shape);

// The axes that a tile can meet walls on at its sides, as bits.
unsigned stream_side_walls(const StreamJob *job);

// Those, and the walls that the march runs into.
unsigned stream_all_walls(const StreamJob *job);

static inline int stream_depth(const StreamShape *shape) {
    return shape->levels * shape->pipe_stages;
}

static inline int stream_stage_threads(const StreamShape *shape) {
    return shape->threads[0] * shape->threads[1];
}

static inline int stream_block_threads(const StreamJob *job, const StreamShape *shape) {
    return stream_stage_threads(shape) * (job->is_flat ? 1 : shape->pipe_stages);
}

// `side` is 0 for x, and 1 for y. If y is no side, it has one tile of one cell.
Tiling stream_tiling(const StreamJob *job, const StreamShape *shape, int side);

// Those tiles, moved and counted anew so that they just cover a box.
Tiling stream_tiling_within(const StreamJob *job, const StreamShape *shape, int side, Tiling tiling,
                            const Box *box);

void stream_results(const StreamJob *job, const StreamShape *shape, StreamResults *results);

// Where things lie in a block's shared memory, in chunks.
typedef struct {
    int line;      // one row of every patch of a pipeline stage, padded against bank conflicts
    int slot;      // a slice of all inputs or results
    int handed;    // the first slot of results; the ring comes before
    int halo_rows; // the first of two sets of halo rows, which are written in turn
    int padding;   // around each set, for the threads at the rim of a tile
    int halo_row;  // from one to the next
    int total;
} StreamMemory;

StreamMemory stream_memory(const StreamJob *job, const StreamShape *shape, int result_count,
                           int halo_row_count);

#endif
