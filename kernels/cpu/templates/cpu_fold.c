// Reduces one run of cells, adding in the order of kernels/partial.h.
#ifndef REAL
#include "kernels/cpu/templates/cpu_lanes.h"
#endif

enum { PREFETCH_BYTES = 4096 };

PORTABLE double add_lanes(double lanes[SUM_LANES]) {
    double halves[SUM_LANES];
    double *from = lanes, *to = halves;
#pragma GCC unroll 7
    for (int count = SUM_LANES / 2; count > 0; count /= 2) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            to[i] = from[2 * i] + from[2 * i + 1];
        from = to;
        to += count;
    }
    return from[0];
}

typedef Lane __attribute__((may_alias)) Bits;

#define LARGEST_KEY ((Lane)(sizeof(Lane) == 4 ? INT32_MAX : INT64_MAX))

// With the other bits of a negative number flipped, reals compare as signed integers do: -0 is
// below +0, and a NaN lies beyond the infinity of its sign.
PORTABLE Lane flip(Lane bits) {
    return bits ^ (bits < 0 ? LARGEST_KEY : 0);
}

PORTABLE double value_of(Lane key) {
    Lane bits = flip(key);
    real value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Cells that follow this run arrive from memory while it is added.
PORTABLE double add_run(const real *cells, int count) {
    double lanes[SUM_LANES];
#pragma omp simd
    for (int i = 0; i < SUM_LANES; i++)
        lanes[i] = 0;
    for (; count > 0; count -= SUM_LANES, cells += SUM_LANES) {
        for (int i = 0; i < SUM_LANES; i += LINE)
            __builtin_prefetch((const char *)(cells + i) + PREFETCH_BYTES);
        int filled = count < SUM_LANES ? count : SUM_LANES;
#pragma omp simd
        for (int i = 0; i < filled; i++)
            lanes[i] += cells[i];
    }
    return add_lanes(lanes);
}

PORTABLE double add_run_shrunk(const real *cells, int count) {
    double lanes[SUM_LANES] = {0};
    for (; count > 0; count -= SUM_LANES, cells += SUM_LANES) {
        int filled = count < SUM_LANES ? count : SUM_LANES;
#pragma omp simd
        for (int i = 0; i < filled; i++)
            lanes[i] = fma(cells[i], RUN_SHRINK, lanes[i]);
    }
    return add_lanes(lanes);
}

void fold(const void *cells, int count, Folded *folded) {
    Lane low = LARGEST_KEY, high = -LARGEST_KEY;
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int i = 0; i < count; i++) {
        Lane key = flip(((const Bits *)cells)[i]);
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    double sum = add_run(cells, count);
    bool shrunk = !partial_is_finite(sum);
    *folded = (Folded){shrunk ? add_run_shrunk(cells, count) : sum, value_of(low), value_of(high),
                       shrunk};
}
