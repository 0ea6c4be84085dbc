// What generated code is written in. It comes after the definitions of REAL and INDEX.
#ifndef CUSIM_KERNELS_CPU_PRELUDE_H
#define CUSIM_KERNELS_CPU_PRELUDE_H

#ifndef REAL // when this file is read alone
#include "kernels/cpu/templates/cpu_calls.h"
#include "kernels/partial.h"
#define REAL float
#define INDEX int32_t
#endif

typedef REAL real;
typedef INDEX Index;

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

enum { LINE = LINE_BYTES / sizeof(real), VECTOR = VECTOR_BYTES / sizeof(real) };

// Eight sums in flight hide the latency of a filter's fma.
enum { BLOCK = 8 * VECTOR };

// No iteration of such a loop depends on another.
#ifdef __clang__
#define VECTORISED _Pragma("clang loop vectorize(assume_safety) interleave_count(1)")
#else
#define VECTORISED _Pragma("omp simd")
#endif
#define APART __attribute__((noinline))

// Written out a vector at a time, so that an array of BLOCK values stays in registers.
#define FOR_I_IN_BLOCK                                                                             \
    _Pragma("GCC unroll 8") for (int first = 0; first < BLOCK; first += VECTOR)                    \
        _Pragma("omp simd") for (int i = first; i < first + VECTOR; i++)

#define REAL_FMA _Generic((real)0, float : fmaf, double : fma)

#define CELL_TABLE static const
#define CELL_HELD(at, field, x, y, z)                                                              \
    ((const real *)(at)->fields[field])[(at)->origin + (x) + (y) * (at)->pitch + (z) * (at)->plane]

#define ROW(type, port, x, row, slice)                                                             \
    ((type *)(port)->slices[(slice) & (port)->mask] + (port)->offset + (x) + (row) * (port)->pitch)

PORTABLE int whole_lines(int64_t cells) {
    return ((int)cells + LINE - 1) & -LINE;
}

// For an index less than one period outside the grid. Unlike a remainder, this vectorises.
PORTABLE Index wrap_once(Index index, Index size) {
    return index + (index < 0 ? size : 0) - (index >= size ? size : 0);
}

typedef struct {
    int64_t begin[3], end[3];
} Span;

typedef void SpanFunction(const Context *at, const Span *span);

PORTABLE Span span_of(const Context *at) {
    return (Span){{at->begin[0], at->begin[1], at->begin[2]}, {at->end[0], at->end[1], at->end[2]}};
}

PORTABLE int64_t clamp_index(int64_t index, int64_t low, int64_t high) {
    return index < low ? low : index > high ? high : index;
}

// Gives `jammed` the whole lines and whole patches that lie in `calm`, and `plain` the rest.
PORTABLE void share_cells(const Context *at, Span calm, int jam, int vectors, SpanFunction *jammed,
                          SpanFunction *plain) {
    Span rest = span_of(at);
    calm.begin[0] = (calm.begin[0] + LINE - 1) & -(int64_t)LINE;
    calm.end[0] &= -(int64_t)LINE;
#pragma GCC unroll 3
    for (int axis = ALONG_SLICES; axis >= 0; axis--) {
        int64_t begin = clamp_index(calm.begin[axis], rest.begin[axis], rest.end[axis]);
        int64_t end = clamp_index(calm.end[axis], begin, rest.end[axis]);
        if (axis == ALONG_SLICES)
            end -= (end - begin) % jam;
        if (axis == ALONG_X && whole_lines(end - begin) % (vectors * VECTOR))
            end -= (end - begin) % (vectors * VECTOR);
        if (begin > rest.begin[axis]) {
            Span low = rest;
            low.end[axis] = begin;
            plain(at, &low);
        }
        if (end < rest.end[axis]) {
            Span high = rest;
            high.begin[axis] = end;
            plain(at, &high);
        }
        if (begin == end)
            return;
        rest.begin[axis] = begin;
        rest.end[axis] = end;
    }
    jammed(at, &rest);
}

PORTABLE int64_t cusim_unmapped(int64_t index, int64_t size) {
    (void)size;
    return index;
}

typedef int64_t WallMap(int64_t index, int64_t size);
typedef real WallValue(const Context *at, real inside, Index x, Index row, Index slice);

// Fills a box of cells beyond one wall of port 0, from the cells that `map` finds inside.
PORTABLE void extend(const Context *at, int axis, int64_t size, WallMap *map, WallValue *value) {
    const Port port = *at->ports[0];
    for (int64_t slice = at->begin[2]; slice < at->end[2]; slice++) {
        real *to = ROW(real, &port, 0, 0, slice);
        const real *from = ROW(real, &port, 0, 0, axis == ALONG_SLICES ? map(slice, size) : slice);
        if (axis == ALONG_X) {
            for (int64_t x = at->begin[0]; x < at->end[0]; x++)
                for (int64_t row = at->begin[1], inside = map(x, size); row < at->end[1]; row++)
                    to[row * port.pitch + x] = value(at, from[row * port.pitch + inside], (Index)x,
                                                     (Index)row, (Index)slice);
            continue;
        }
        for (int64_t row = at->begin[1]; row < at->end[1]; row++) {
            int64_t inside = axis == ALONG_ROWS ? map(row, size) : row;
            int count = whole_lines(at->end[0] - at->begin[0]);
#pragma omp simd
            for (int i = 0; i < count; i++) {
                int64_t x = at->begin[0] + i;
                to[row * port.pitch + x] =
                    value(at, from[inside * port.pitch + x], (Index)x, (Index)row, (Index)slice);
            }
        }
    }
}

#endif
