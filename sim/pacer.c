#include "sim/pacer.h"

#include "base/numbers.h"

#include <math.h>

static const double usual_seconds = 0.1, longest_seconds = 0.7;

Pacer pacer_start(int depth) {
    return (Pacer){.chunk = greatest(depth, 1), .depth = greatest(depth, 1)};
}

void pacer_adjust(Pacer *pacer, int64_t steps, double seconds) {
    pacer->steps = pacer->steps / 2 + (double)steps;
    pacer->seconds = pacer->seconds / 2 + fmax(seconds, 1e-6);
    double rate = pacer->steps / pacer->seconds;
    // A device reports a chunk late, so the first ones seem to take no time: growth is limited.
    int64_t chunk = (int64_t)fmin(rate * usual_seconds, fmin(2 * (double)pacer->chunk, 0x1p60));
    if (chunk >= pacer->depth)
        pacer->chunk = chunk - chunk % pacer->depth;
    else
        pacer->chunk = greatest(1, (int64_t)fmin(rate * longest_seconds, (double)pacer->depth));
}

double pacer_seconds(const Pacer *pacer) {
    return pacer->steps > 0 ? pacer->seconds * (double)pacer->chunk / pacer->steps : 0;
}
