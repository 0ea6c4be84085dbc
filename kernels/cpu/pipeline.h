// Iterations of some loops as a pipeline that is skewed in time.
//
// A tile streams along the slowest axis. In each round, every pipeline stage makes a batch of
// slices, a little behind the stages that it reads, and hands them on through a window that stays
// in cache. A stage also covers a halo round its tile, for the stages after it, so tiles do not
// depend on each other. Windows hold ghost cells too, so loops never test for a boundary.
//
//     slices ->   0 1 2 3 4 5 6 7
//     copy in     . . . . o o o #     # made in this round
//     first loop  . . . o o o #       o still held, for the stage below
//     last loop   . . . . . #         . done
#ifndef CUSIM_KERNELS_CPU_PIPELINE_H
#define CUSIM_KERNELS_CPU_PIPELINE_H

#include "kernels/backend.h"
#include "kernels/cpu/loop.h"

// One stage of the program, as the loops of one of its forms. See plan/keep.h.
typedef struct {
    const Stage *stage;
    Loop **loops; // the last makes the stage's own stores
    int loop_count;
} Form;

typedef enum { WINDOW_SCRATCH, WINDOW_INPUT, WINDOW_OUTPUT } WindowKind;

// Some slices of one value of a field. Axes are those of a tile.
typedef struct {
    WindowKind kind; // all but scratch lie in the buffer of `field`
    int field;
    Type type;
    int packing; // the packed field whose stored cells are all that it holds, or PLAIN_FIELD

    int view;         // whose walls give its ghost cells, or -1
    int iteration;    // at which they are evaluated, or -1 for any
    Footprint ghosts; // how far it is read beyond the walls
    Footprint halo;   // and beyond the tile
    bool needs_copy;  // it is read where a buffer has no cells

    // In slices from a round's position: the batch that it gets, and the lowest that it holds.
    int lead, oldest;
    int last_user; // among the stages, or -1
    int next;      // another window of the same values, or -1
} Window;

typedef enum {
    PIPE_INPUT, // points its window at an input buffer
    PIPE_COPY,
    PIPE_LOOP,
    PIPE_FOLD, // reduces its window
} PipeKind;

typedef struct {
    PipeKind kind;
    const Loop *loop; // of PIPE_LOOP and PIPE_FOLD
    int iteration;
    int *windows; // inputs, then outputs
    int input_count, output_count;
    Footprint halo;
    Footprint beyond; // how far it runs past the walls, to fill kept fields
    int lead;
} PipeStage;

typedef struct {
    Arena arena;
    PipeStage *stages;
    Window *windows;
    int stage_count, window_count;
    Footprint halo, ghosts; // the farthest that any stage touches
    int unroll;             // a multiple of every loop's
    int *folded;            // by reduction: the window that it takes
} Pipeline;

// Stores each field that is `wanted` and that the loops compute. With NULL, all are wanted.
Pipeline *pipeline_new(const Setup *setup, const Form *forms, int form_count, int depth,
                       const bool *wanted);
void pipeline_free(Pipeline *pipeline);

static inline bool window_is_used(const Window *window) {
    return window->last_user >= 0;
}

// The most slices that a window holds at once.
static inline int window_slices(const Window *window, int batch) {
    return (int)greatest(window->lead - window->oldest + batch, -window->ghosts.low[ALONG_SLICES]) +
           window->ghosts.high[ALONG_SLICES];
}

#endif
