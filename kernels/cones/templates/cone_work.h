// What the host passes to a kernel of kernels/cones/. Both include this text.
#ifndef CUSIM_KERNELS_CONES_TEMPLATES_CONE_WORK_H
#define CUSIM_KERNELS_CONES_TEMPLATES_CONE_WORK_H

#ifndef CUSIM_KERNELS_PARTIAL_H
#include "kernels/partial.h"
#endif

enum { CONE_POINT_WIDTH = 8, CONE_LISTS = 8, NO_SAMPLING = -1 };

// Cells before the first window and after the last, which a loop that overruns its row may read.
enum { CONE_SLACK = 32 };

// Cells of a window.
typedef struct {
    int begin[3], end[3];
} ConeBox;

typedef struct {
    int64_t origin[3]; // the window's first cell. It is not wrapped, and may be outside the grid
    ConeBox wanted;    // the cells to store, or that the tile's points read
    ConeBox inside;    // the part of the window that lies within the walls
    int64_t first_point, first_source, first_term, first_result;
    int point_count, source_count;
    // If it is plain, the buffers hold all its cells as one box, and the origin is element `place`.
    int64_t is_plain, place;
} ConeTile;

typedef struct {
    int first[3], count[3]; // its support, in the window
    int64_t number;
    double weights[3][CONE_POINT_WIDTH];
} ConePoint;

// A cell of a window in which some points of a set inject.
typedef struct {
    int place, set;
    int64_t first, end; // of its terms
} ConeSource;

typedef struct {
    double weight;
    int64_t point;
} ConeTerm;

// Where a field's buffers hold the indices of one axis: in two spans, of which any may be empty.
typedef struct {
    int64_t begin[2], end[2];
    int64_t shift[2], stride; // an index adds (index - shift) * stride to the place of a cell
    int64_t period;           // after which indices wrap, or 0
} ConeAxis;

// The tiles around the sources, or those around the points of one sampling.
typedef struct {
    const ConeTile *tiles;
    const ConePoint *points;
    const ConeSource *sources;
    int count, sampling;
    int first, every, last; // entries are due after these numbers of iterations
    int row, row_count;     // where the first goes, in a ring
    int64_t point_count;    // of the set
    double *rows;
} ConeList;

typedef enum {
    CONES_FOLLOW,  // follows the pass, which leaves its inputs as they were, and mends its outputs
    CONES_PRECEDE, // goes ahead of a pass that writes in place, and keeps the cells in `results`
    CONES_COMMIT,  // follows such a pass, and stores them
} ConeMode;

typedef struct {
    int64_t step, pass;
    const double *clock, *scalars;
    const ConeAxis *axes; // three for each field
    int64_t pitch, plane; // of plain buffers
    const ConeTerm *terms;
    void *results;
    void *scratch; // the windows of each block, on a GPU
    int mode, depth;
    int list_count, tile_count;
    ConeList lists[CONE_LISTS];
} ConeWork;

#endif
