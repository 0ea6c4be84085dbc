// Times kernels on buffers of its own, before the run has any.
#ifndef CUSIM_KERNELS_ENGINE_STOPWATCH_H
#define CUSIM_KERNELS_ENGINE_STOPWATCH_H

#include "kernels/engine/menu.h"

typedef struct {
    const Supplier *supplier;
    double free_bytes;
    const Stage *fill_stage;

    Kernel *fill;
    Box held;
    void **buffers;
    int buffer_count;
    int filled; // how many buffers, from the first, hold ordinary values
} Stopwatch;

// Adds a stage that gives a field ordinary values, for Stopwatch.fill_stage.
const Stage *stopwatch_make_fill(Program *program);

// Whether there is memory to time an offer.
bool stopwatch_fits(const Stopwatch *watch, const Group *group, const Offer *offer);

// Launches a compiled offer for about `at_least` seconds, and gives the seconds of one launch.
MUST_CHECK Status stopwatch_time(Stopwatch *watch, const Group *group, const Offer *offer,
                                 double at_least, double *seconds, Error *error);

// Frees the buffers.
MUST_CHECK Status stopwatch_release(Stopwatch *watch, Error *error);

#endif
