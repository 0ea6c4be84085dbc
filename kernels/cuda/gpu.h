// One GPU, as the kernel families see it.
#ifndef CUSIM_KERNELS_CUDA_GPU_H
#define CUSIM_KERNELS_CUDA_GPU_H

#include "base/numbers.h"
#include "kernels/backend.h"

typedef struct {
    int architecture; // 90 for sm_90
    int multiprocessors;
    int registers, threads, blocks, shared_bytes; // in one multiprocessor
    int block_shared_bytes;                       // the most that one block may ask for
    int float_lanes, double_lanes;                // fmas a multiprocessor starts in a cycle
    double clock_hz, bytes_per_second, cache_bytes;
} GpuLimits;

typedef struct {
    Setup setup;
    GpuLimits limits;
    Layout layout;       // once allocated. Rows are aligned and padded to 256 bytes or more
    const double *clock; // on the device: the table of set_clock
    double *scalars;     // on the device
    struct GpuRuntime *runtime;
} Gpu;

typedef struct {
    void *handle;               // NULL if Setup.plan_only
    int registers, local_bytes; // of one thread; local bytes are spills
} GpuFunction;

typedef struct {
    unsigned blocks[3], threads[3], shared_bytes;
    // The kernel waits for the one before it by itself, with `griddepcontrol.wait`, so on sm_90 and
    // later it may start early.
    bool starts_early;
} GpuGeometry;

// The bytes a second of a pass that moves this many. A small grid stays in the cache.
static inline double gpu_bandwidth(const Gpu *gpu, double bytes) {
    return gpu->limits.bytes_per_second * (bytes < 0.4 * gpu->limits.cache_bytes ? 1.7 : 1);
}

// Kernels build in the strides of their buffers before the depth of the halos is known. So where
// ranks cut an axis other than the slowest, the strides leave room for a halo this deep, and no
// pass may read further.
static inline int64_t gpu_halo_room(const Setup *setup, int axis) {
    enum { ROOM_CELLS = 2 * HALO_ALIGNMENT, ROOM_ROWS = 8 };
    if (!setup_cuts(setup, axis) || axis == grid_slab_axis(&setup->program->grid) ||
        setup->reach[axis] == 0)
        return 0;
    return axis == 0 ? round_up(greatest(setup->reach[0], ROOM_CELLS), HALO_ALIGNMENT)
                     : greatest(setup->reach[axis], ROOM_ROWS);
}

// Bytes from one row of a buffer to the next. Kernels may build this in: Layout.pitch follows it.
static inline int64_t gpu_row_bytes(int64_t width, Type precision) {
    return round_up(width * (int64_t)type_size(precision), 512);
}

// Where a field's cells lie, if the buffers hold these cells of the grid. For a packed field the
// result may be empty, and rows that skip cells are padded only to a multiple of PACKING_UNIT.
static inline Layout gpu_layout(const Setup *setup, int field, const Box *held) {
    const Program *program = setup->program;
    Box room = *held;
    for (int axis = 0; axis < AXES; axis++)
        if (gpu_halo_room(setup, axis) > 0) {
            room.begin[axis] = setup->owned.begin[axis] - gpu_halo_room(setup, axis);
            room.end[axis] = setup->owned.end[axis] + gpu_halo_room(setup, axis);
        }
    room = field_stored_box(program, field, &room);
    int64_t width = box_extent(&room, 0), cell_bytes = (int64_t)type_size(program->precision);
    int64_t pitch = field_skips(program, field, 0)
                        ? round_up(width, PACKING_UNIT)
                        : gpu_row_bytes(width, program->precision) / cell_bytes;
    return (Layout){field_stored_box(program, field, held), pitch, pitch * box_extent(&room, 1)};
}

// The same for the buffers as allocated. Until then it is for the owned cells, which have the same
// stride along every axis that the grid has.
static inline Layout gpu_field_layout(const Gpu *gpu, int field) {
    return gpu_layout(&gpu->setup, field,
                      gpu->layout.pitch ? &gpu->layout.held : &gpu->setup.owned);
}

// Source with some extern "C" kernels.
typedef struct {
    Text source;
    const char *const *names;
    GpuFunction *functions; // one for each name
    int count;
    bool built;
} GpuModule;

// Compiles the modules that are not built yet, all at once and through the cache, and finds their
// kernels. The time is charged to PHASE_COMPILE.
MUST_CHECK Status gpu_build(Gpu *gpu, GpuModule *const *modules, int count, Error *error);

// Submits a kernel whose one parameter is the struct at `argument`.
MUST_CHECK Status gpu_launch(Gpu *gpu, const GpuFunction *function, const GpuGeometry *geometry,
                             const void *argument, Error *error);

// Device memory that lasts as long as the GPU is open: a copy of `contents`, or zeros for NULL.
MUST_CHECK Status gpu_reserve(Gpu *gpu, size_t bytes, const void *contents, void **memory,
                              Error *error);

// Waits for all that was submitted.
MUST_CHECK Status gpu_wait(Gpu *gpu, Error *error);

#endif
