// How the cpu back end calls the code that it compiles. Both sides include this text.
#ifndef CUSIM_KERNELS_CPU_CALLS_H
#define CUSIM_KERNELS_CPU_CALLS_H

#include <stdint.h>

// A loop covers whole lines of cells, so it needs no scalar remainder.
enum { LINE_BYTES = 64 };

// A filter may read this many cells past the end of a row.
enum { FILTER_SLACK = 128 };

// The axes of a tile. Slices lie across the slowest axis of a 2D or 3D grid, and only in 3D does a
// slice have more than one row.
enum { ALONG_X, ALONG_ROWS, ALONG_SLICES };

// Some slices of a field. A cell is element offset + x + row * pitch of slices[slice & mask].
typedef struct {
    void **slices;
    int64_t mask, offset, pitch;
} Port;

enum { MOST_STREAMS = 32, BYPASSING_PORTS = 64 };

// One call's work: a box of cells, and where to find their operands.
typedef struct {
    int64_t begin[3], end[3];
    const Port *const *ports; // inputs, then outputs, then values carried between a loop's parts
    int64_t step, pass;
    const double *clock, *scalars;
    const void *const *numbers; // the arrays of kernels/numbers.h
    const int64_t *interior;    // the first cell of Loop.interior, and then its end
    uint64_t bypass;            // a bit for each of the first ports: store it past the caches

    // Each row that a loop computes, or each group of unrolled rows, takes the next `stream_count`
    // of these addresses. At cell x it prefetches x cells past each, plus `stream_shift` bytes.
    // The addresses need not be valid, and there is at least one.
    const uintptr_t *streams;
    uintptr_t stream_shift;
    int stream_count;

    // A cellwise loop has no ports. It starts at the grid cell `begin`, and stops where x is
    // end[0]. A cell of a field is element origin + x + y * pitch + z * plane.
    void *const *fields, *const *results;
    int64_t origin, pitch, plane;
    // A packed field is read through this.
    double (*read_packed)(const void *host, int field, const void *buffer, int64_t x, int64_t y,
                          int64_t z);
    const void *host;
} Context;

typedef void CellFunction(const Context *at);

// What every kind of reduction makes of one run of cells. A NaN among them shows in `least` or in
// `greatest`, but maybe not in both.
typedef struct {
    double sum, least, greatest;
    int shrunk; // whether the sum is, as in kernels/partial.h
} Folded;

typedef void FoldFunction(const void *cells, int count, Folded *folded);

// One block of a matrix product, from the first cell of each matrix that it needs.
enum { PRODUCT_ROW_UNIT = 12, PRODUCT_ROWS = 192, PRODUCT_COLUMNS = 512, PRODUCT_INNER = 256 };

typedef struct {
    const void *left, *right;
    void *result;
    int64_t left_pitch, right_pitch, result_pitch;
    int64_t rows, columns, inner;
    void *packed; // room for PRODUCT_ROWS * PRODUCT_INNER cells
} ProductBlock;

typedef void ProductFunction(const ProductBlock *block);

// Calls `task` once for each number below `count`, on `threads` threads.
typedef void Task(void *context, int64_t number, int thread);
typedef void TeamFunction(int threads, int64_t count, Task *task, void *context);

#endif
