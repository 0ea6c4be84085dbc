// Cuts a long loop body into parts. An optimising compiler takes time that grows with the square of
// a function's length, and parts can be compiled side by side.
#ifndef CUSIM_KERNELS_CPU_SPLIT_H
#define CUSIM_KERNELS_CPU_SPLIT_H

#include "kernels/cpu/body.h"

typedef struct {
    Body *bodies; // malloc'd, in the order in which they run
    int count;
    int carried; // as in LoopCode
} Parts;

bool split_is_needed(const Body *body);
Parts split_body(const Loop *loop, const Body *whole);

#endif
