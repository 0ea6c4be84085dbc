// Sizes the chunks of steps between looks at the clock and at signals: long enough to keep a device
// busy, short enough to stop within a second.
#ifndef CUSIM_SIM_PACER_H
#define CUSIM_SIM_PACER_H

#include <stdint.h>

typedef struct {
    int64_t chunk; // steps; a multiple of the depth, unless one pass takes too long
    int64_t depth;
    double steps, seconds; // recent work, in which the past fades
} Pacer;

Pacer pacer_start(int depth);
void pacer_adjust(Pacer *pacer, int64_t steps, double seconds);

// How long the next chunk is expected to take.
double pacer_seconds(const Pacer *pacer);

#endif
