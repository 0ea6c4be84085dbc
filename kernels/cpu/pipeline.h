// Iterations of some loops as a pipeline that is skewed in time.
//
// A tile streams along the slowest axis. At each tick every step makes a few slices, a little
// behind the steps that it reads, and hands them on through a window that stays in cache. A step
// also covers a margin round its tile, for the steps after it, so tiles do not depend on each
// other. Windows hold the cells beyond the walls too, so loops never test for a boundary.
#ifndef CUSIM_KERNELS_CPU_PIPELINE_H
#define CUSIM_KERNELS_CPU_PIPELINE_H

#include "kernels/cpu/loop.h"

typedef enum { WINDOW_SCRATCH, WINDOW_INPUT, WINDOW_OUTPUT } WindowKind;

// Axes are those of a tile.
typedef struct {
    WindowKind kind; // all but scratch lie in the buffer of `field`
    int field;
    Type type;

    int view;        // whose walls surround it, or -1
    int iteration;   // at which they are evaluated, or -1 for any
    int reach[AXES]; // how far it is read beyond them
    int margin[AXES];

    int trail;     // the lowest slice still needed, from the start of the next tick
    int last_step; // that uses it
    int next;      // another window of the same values, or -1
} Window;

typedef enum {
    STEP_LEND, // points its window at an input buffer
    STEP_COPY,
    STEP_LOOP,
    STEP_FOLD, // reduces its window
} StepKind;

typedef struct {
    StepKind kind;
    const Loop *loop; // of STEP_LOOP and STEP_FOLD
    int iteration;
    int *windows; // inputs, then outputs
    int input_count, output_count;
    int margin[AXES];
} Step;

typedef struct {
    Arena arena;
    Step *steps;
    Window *windows;
    int step_count, window_count;
    int margin[AXES]; // the widest
    int jam;          // a multiple of every loop's
    int *folded;      // by reduction: the window that it takes
} Pipeline;

// Stores each field that is `kept` and that the loops compute. With NULL, all are kept.
Pipeline *pipeline_new(const Program *program, Loop *const *loops, int loop_count, int depth,
                       const bool *kept);
void pipeline_free(Pipeline *pipeline);

// The most slices that a window holds at once, if a tick is this many.
static inline int window_slices(const Window *window, int tick) {
    return window->margin[ALONG_SLICES] - window->trail + tick + window->reach[ALONG_SLICES];
}

#endif
