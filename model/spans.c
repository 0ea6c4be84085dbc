#include "model/spans.h"

#include "base/numbers.h"

Spans spans_between(int64_t begin, int64_t end) {
    return begin < end ? (Spans){1, {begin}, {end}} : (Spans){0};
}

// Adds a span that begins no earlier than the last.
static void append(Spans *spans, int64_t begin, int64_t end) {
    int last = spans->count - 1;
    if (begin >= end)
        return;
    if (last >= 0 && begin <= spans->end[last]) {
        spans->end[last] = greatest(spans->end[last], end);
        return;
    }
    if (spans->count < 2) {
        spans->begin[spans->count++] = begin;
    } else if (begin - spans->end[1] > spans->begin[1] - spans->end[0]) {
        spans->end[0] = spans->end[1];
        spans->begin[1] = begin;
    }
    spans->end[spans->count - 1] = end;
}

Spans spans_union(Spans a, Spans b) {
    Spans all = {0};
    for (int i = 0, k = 0; i < a.count || k < b.count;)
        if (k == b.count || (i < a.count && a.begin[i] < b.begin[k])) {
            append(&all, a.begin[i], a.end[i]);
            i++;
        } else {
            append(&all, b.begin[k], b.end[k]);
            k++;
        }
    return all;
}

Spans spans_intersection(Spans a, Spans b) {
    Spans both = {0};
    for (int i = 0; i < a.count; i++)
        for (int k = 0; k < b.count; k++)
            append(&both, greatest(a.begin[i], b.begin[k]), least(a.end[i], b.end[k]));
    return both;
}

Spans spans_shifted(Spans spans, int64_t shift) {
    for (int i = 0; i < spans.count; i++) {
        spans.begin[i] += shift;
        spans.end[i] += shift;
    }
    return spans;
}

bool spans_equal(Spans a, Spans b) {
    bool equal = a.count == b.count;
    for (int i = 0; equal && i < a.count; i++)
        equal = a.begin[i] == b.begin[i] && a.end[i] == b.end[i];
    return equal;
}

int64_t spans_place(Spans spans, int64_t index) {
    int64_t place = 0;
    for (int i = 0; i < spans.count; i++)
        place += greatest(0, least(index, spans.end[i]) - spans.begin[i]);
    return place;
}
