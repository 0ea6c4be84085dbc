// All that a run gives: at each sample, the series and this rank's part of a frame and of the
// first record, unless that is at points.
#ifndef CUSIM_TESTS_CONFORMANCE_RECORD_H
#define CUSIM_TESTS_CONFORMANCE_RECORD_H

#include "kernels/engine.h"

typedef struct {
    int64_t step;
    double *series;
    char *cells; // each output in turn, packed
    char *taken; // likewise each value of the first record
} Entry;

typedef struct {
    Box box, taken_box;
    Entry *entries;
    int count;
    int depth, candidate_count;
    Text plan;
    Text *at_points; // by sampling: the instant and the values of each entry
    int sampling_count;
} Recording;

// Collective. A failed `expect` is STATUS_NUMBERS.
MUST_CHECK Status record_run(const Program *program, const EngineOptions *options,
                             Recording *record, Error *error);

// Compares with a record of the whole grid, bit for bit.
MUST_CHECK Status record_compare(const Program *program, const Recording *expected,
                                 const Recording *got, Error *error);

void record_free(Recording *record);

#endif
