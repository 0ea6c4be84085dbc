// The shape of a ring kernel, and what follows from it for a schedule.
#ifndef CUSIM_KERNELS_CUDA_RING_SHAPE_H
#define CUSIM_KERNELS_CUDA_RING_SHAPE_H

#include "kernels/cuda/gpu.h"
#include "kernels/cuda/ring/schedule.h"

enum { RING_WARP = 32, RING_SHAPE_NUMBERS = 15 };

typedef struct {
    int form, depth;
    int tile[2];         // cells along x and the rows
    int threads, blocks; // in a block; in a multiprocessor
    RingStyle style;
    int span;          // the most slices that a block computes; 0 to choose
    bool has_interior; // a second march, as in interior.h
} RingShape;

// Its numbers, in the order of the members. The kernel's name is "ring" and then these.
void shape_write(const RingShape *shape, Text *text);
bool shape_read(const char *name, RingShape *shape);

// Patches across and down some margins.
static inline int shape_patches(const RingShape *shape, const Margins *margins, int axis) {
    return margins_extent(margins, shape->tile, axis) / shape->style.patch[axis];
}

static inline int shape_items(const RingShape *shape, const Margins *margins) {
    return shape_patches(shape, margins, 0) * shape_patches(shape, margins, 1);
}

// Cells from one slice of a ring to the next, with padding for its overshoot.
int shape_ring_stride(const RingShape *shape, const RingSchedule *schedule, int source);

// Returns the cells of shared memory. `starts`, if not NULL, gets where each source's ring starts.
int64_t shape_place_rings(const RingShape *shape, const RingSchedule *schedule, int *starts);

// Whether the shape is well formed for the schedule, and its blocks fit the device.
bool ring_shape_fits(const RingShape *shape, const RingSchedule *schedule, const GpuLimits *limits);

static inline int64_t shape_tiles(const RingShape *shape, const Grid *grid, int axis) {
    return divide_up(grid->size[ring_axis(grid, axis)], shape->tile[axis]);
}

static inline int64_t shape_tiles_in(const RingShape *shape, const Grid *grid, const Box *box,
                                     int axis) {
    return divide_up(box_extent(box, ring_axis(grid, axis)), shape->tile[axis]);
}

// How many tiles along x or the rows lie within the interior, which must exist.
int64_t shape_inner_tiles(const RingShape *shape, const Levels *levels, int axis);

// A second march doubles the time to compile, so it must serve a fair share of the tiles.
bool shape_suits_interior(const RingShape *shape, const Levels *levels);

#endif
