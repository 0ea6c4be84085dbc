// One launch of a pipeline, and the state of a thread that runs one of its tiles.
#ifndef CUSIM_KERNELS_CPU_JOB_H
#define CUSIM_KERNELS_CPU_JOB_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/tiling.h"

typedef struct {
    const Cpu *cpu;
    const Pipeline *pipeline;
    const Tiling *tiling;
    Variant variant;
    SweepCounter counter;
    const Launch *launch;
    int64_t size[AXES], line;
    int64_t slice_cells; // from one slice of a buffer to the next
    size_t slack_bytes;  // round the slices: lanes whose results are not used read there
    int carried;         // the most of any LoopCode
} Job;

// The ghost cells beyond one wall of a window.
typedef struct {
    const Compiled *fill;
    Context at;
} Ghosts;

// Free slices, as a stack, so that those taken are the most recently in cache.
typedef struct {
    void **slices;
    int count;
} SlicePool;

typedef struct {
    Port port;
    const Port *self;
    int64_t first, end;              // the slices held
    int64_t first_held, slice_bytes; // of its buffer
    SlicePool *pool;
    Ghosts ghosts[2 * AXES];
    int side_count;     // of those along x, and then rows
    Ghosts *low, *high; // along slices, until they are filled
} WindowState;

typedef struct {
    Context at;
    Box cells; // that it must get right
    const LoopCode *code;
    int stream_count;
} StageState;

typedef struct {
    const Job *job;
    Box box;
    WindowState *windows;
    StageState *stages;
    Partial *partials;
    char *slices;
    SlicePool pool;
    Port *carried; // a short row each, from `carried_cells`
    char *carried_cells;
    char *unused; // scratch not yet taken
} Tile;

// Memory from the tile's scratch, which starts on a line.
static inline void *tile_take(Tile *tile, size_t count, size_t size) {
    void *start = tile->unused;
    tile->unused += round_up((int64_t)(count * size), LINE_BYTES);
    return start;
}

static inline void *job_buffer(const Job *job, const Window *window) {
    return (window->kind == WINDOW_INPUT ? job->launch->in : job->launch->out)[window->field];
}

// Whether a window is stored past the caches. A field that is written in place is in them already.
static inline bool job_bypasses(const Job *job, const Window *window) {
    return job->variant.bypasses && window->kind == WINDOW_OUTPUT &&
           job->launch->in[window->field] != job->launch->out[window->field];
}

// What an iteration of the launch sees of time.
static inline Context job_context(const Job *job, int iteration) {
    Context at = cpu_context(job->cpu, job->launch);
    if (job->counter == SWEEP_PASSES) {
        at.pass += iteration;
    } else {
        at.step += iteration;
        at.clock += iteration * job->cpu->host.setup.program->clock_count;
    }
    return at;
}

#endif
