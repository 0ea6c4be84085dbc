// Arithmetic on Spans. A result that would need more than two spans keeps only its widest gap, so
// it may hold more indices than it should, but never fewer.
#ifndef CUSIM_MODEL_SPANS_H
#define CUSIM_MODEL_SPANS_H

#include "model/grid.h"

// Empty unless begin < end.
Spans spans_between(int64_t begin, int64_t end);

Spans spans_union(Spans a, Spans b);
Spans spans_intersection(Spans a, Spans b);
Spans spans_shifted(Spans spans, int64_t shift);
bool spans_equal(Spans a, Spans b);

// How many of their indices are below `index`: its place, if the spans are stored without gaps.
int64_t spans_place(Spans spans, int64_t index);

static inline bool spans_hold(Spans spans, int64_t index) {
    return spans_place(spans, index + 1) > spans_place(spans, index);
}

static inline int64_t spans_length(Spans spans) {
    return spans_place(spans, INT64_MAX);
}

#endif
