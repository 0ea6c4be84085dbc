// What a run came to: printed when it ends, and again by `show`.
#ifndef CUSIM_APP_SUMMARY_H
#define CUSIM_APP_SUMMARY_H

#include "io/result/layout.h"

typedef struct {
    const char *output, *status; // the file, and "finished", "interrupted" and so on
    const char *failure;         // why its numbers failed; may be NULL or empty
    const char *backend, *device;
    int ranks;
    int64_t frames;

    int64_t step; // of the last sample
    double time;
    const Series *series; // only their names are read
    int series_count;
    const double *values; // one a series; NULL if nothing was sampled

    Timing timing;
} Summary;

// Prints on standard output, unless the run is quiet.
void summary_print(const Summary *summary);

#endif
