// Reduces one run of cells, adding in the order of kernels/partial.h.
#ifndef REAL
#include "kernels/cpu/templates/cpu_prelude.h"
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

// With the other bits of a negative number flipped, reals compare as signed integers do: -0 is
// below +0, and a NaN lies beyond the infinity of its sign.
#define FOLD(type, Key, KEY_MAX)                                                                   \
    typedef __typeof__((Key)0) __attribute__((may_alias)) type##_bits;                             \
                                                                                                   \
    PORTABLE Key type##_flip(Key bits) {                                                           \
        return bits ^ (bits < 0 ? (KEY_MAX) : 0);                                                  \
    }                                                                                              \
                                                                                                   \
    PORTABLE double type##_of_key(Key key) {                                                       \
        union {                                                                                    \
            Key bits;                                                                              \
            type value;                                                                            \
        } both = {type##_flip(key)};                                                               \
        return both.value;                                                                         \
    }                                                                                              \
                                                                                                   \
    void fold_##type(const void *cells, int count, Folded *folded) {                               \
        Key low = (KEY_MAX), high = -(KEY_MAX);                                                    \
        _Pragma("omp simd reduction(min : low) reduction(max : high)") for (int i = 0; i < count;  \
                                                                            i++) {                 \
            Key key = type##_flip(((const type##_bits *)cells)[i]);                                \
            low = key < low ? key : low;                                                           \
            high = key > high ? key : high;                                                        \
        }                                                                                          \
        double lanes[SUM_LANES];                                                                   \
        _Pragma("omp simd") for (int i = 0; i < SUM_LANES; i++) lanes[i] = 0;                      \
        for (int first = 0; first < count; first += SUM_LANES) {                                   \
            const type *next = (const type *)cells + first;                                        \
            for (size_t byte = 0; byte < SUM_LANES * sizeof(type); byte += LINE_BYTES)             \
                __builtin_prefetch((const char *)next + PREFETCH_BYTES + byte);                    \
            int filled = count - first < SUM_LANES ? count - first : SUM_LANES;                    \
            _Pragma("omp simd") for (int i = 0; i < filled; i++) lanes[i] += next[i];              \
        }                                                                                          \
        *folded = (Folded){add_lanes(lanes), type##_of_key(low), type##_of_key(high)};             \
    }

FOLD(float, int32_t, INT32_MAX)
FOLD(double, int64_t, INT64_MAX)
