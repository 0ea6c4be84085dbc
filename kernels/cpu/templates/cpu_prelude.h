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
    (IS_PACKED(field)                                                                              \
         ? (real)(at)->read_packed((at)->host, field, (at)->fields[field], x, y, z)                \
         : ((const real *)(at)                                                                     \
                ->fields[field])[(at)->origin + (x) + (y) * (at)->pitch + (z) * (at)->plane])

#define ROW(type, port, x, row, slice)                                                             \
    ((type *)(port)->slices[(slice) & (port)->mask] + (port)->offset + (x) + (row) * (port)->pitch)

// The same for a port whose pitch is a constant.
#define PITCHED_ROW(type, port, x, row, slice, pitch)                                              \
    ((type *)(port)->slices[(slice) & (port)->mask] + (port)->offset + (x) + (row) * (pitch))

// The streams of a row, where `unroll` slices share them.
PORTABLE const uintptr_t *row_streams(const Context *at, int64_t row, int64_t slice, int unroll) {
    int64_t group = (int64_t)((uint64_t)(slice - at->begin[2]) / (unsigned)unroll);
    return at->streams +
           (group * (at->end[1] - at->begin[1]) + row - at->begin[1]) * at->stream_count;
}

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

// Gives `inner` the whole lines and whole unrolled iterations that lie in the interior, and `edge`
// the rest. The interior goes first, since its long rows are what draws cells into the cache.
PORTABLE void share_cells(const Context *at, int slices, int vectors, SpanFunction *inner,
                          SpanFunction *edge) {
    const int64_t *low = at->interior, *high = low + 3;
    Span rest = span_of(at), edges[6];
    int edge_count = 0;
    bool is_empty = false;
#pragma GCC unroll 3
    for (int axis = ALONG_SLICES; axis >= 0; axis--) {
        int64_t unit = axis == ALONG_X ? LINE : 1;
        int64_t begin =
            clamp_index((low[axis] + unit - 1) & -unit, rest.begin[axis], rest.end[axis]);
        int64_t end = clamp_index(high[axis] & -unit, begin, rest.end[axis]);
        if (axis == ALONG_SLICES)
            end -= (end - begin) % slices;
        if (axis == ALONG_X && whole_lines(end - begin) % (vectors * VECTOR))
            end -= (end - begin) % (vectors * VECTOR);
        is_empty = begin == end;
        if (is_empty)
            break;
        if (begin > rest.begin[axis]) {
            edges[edge_count] = rest;
            edges[edge_count++].end[axis] = begin;
        }
        if (end < rest.end[axis]) {
            edges[edge_count] = rest;
            edges[edge_count++].begin[axis] = end;
        }
        rest.begin[axis] = begin;
        rest.end[axis] = end;
    }
    (is_empty ? edge : inner)(at, &rest);
    for (int i = 0; i < edge_count; i++)
        edge(at, &edges[i]);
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
