// What the reader of each file format provides: an array with any number of axes, as it is stored.
#ifndef CUSIM_IO_INPUT_FORMAT_H
#define CUSIM_IO_INPUT_FORMAT_H

#include "io/input/mapping.h"

enum { MOST_STORED_AXES = 32, LONGEST_AXIS_NAME = 63 };

typedef enum { ROLE_UNKNOWN, ROLE_X, ROLE_Y, ROLE_Z, ROLE_TIME } AxisRole;

// How an axis's coordinate runs. One that has none rises.
typedef enum { TREND_RISING, TREND_FALLING, TREND_MIXED } Trend;

typedef struct {
    int64_t size;
    char name[LONGEST_AXIS_NAME + 1]; // or empty
    AxisRole role;
    Trend trend;
} StoredAxis;

// Which axis counts frames: none, one that the grid has no room for, or always the first.
typedef enum { FRAMES_NEVER, FRAMES_SPARE, FRAMES_FIRST } FrameRule;

typedef struct {
    int rank;
    StoredAxis axes[MOST_STORED_AXES]; // the slowest first
    bool is_reversed;                  // x is the slowest, as Fortran and MATLAB have it
    FrameRule frames;
} Stored;

typedef struct {
    int rank;
    int64_t start[MOST_STORED_AXES], count[MOST_STORED_AXES];
} Block;

static inline int64_t block_cells(const Block *block) {
    int64_t cells = 1;
    for (int i = 0; i < block->rank; i++)
        cells *= block->count[i];
    return cells;
}

// A compressed chunk is unpacked whole. So a cache must hold all the chunks that a layer touches,
// or the next layer would unpack them again.
static inline size_t block_cache_size(const Block *layer, const size_t *chunk, size_t cell_size) {
    double bytes = (double)cell_size;
    for (int i = 0; i < layer->rank; i++)
        bytes *= (double)chunk[i] + (double)(layer->count[i] - 1);
    return bytes < 0x1p62 ? (size_t)bytes : (size_t)1 << 62;
}

enum { CHUNK_CACHE_SLOTS = 100003 }; // a prime

// The state and `stored` start zeroed. All arguments of `open` but the error outlive the state.
typedef struct {
    size_t state_size;
    Status (*open)(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                   Error *error);
    // Announces that reads will go through layers of this shape, one after another. May be NULL.
    Status (*prepare)(void *state, const Block *layer, Error *error);
    // Fills `values` in the stored order. A missing cell is NaN.
    Status (*read)(void *state, const Block *block, double *values, Error *error);
    // Also called after `open` has failed. May be NULL.
    void (*close)(void *state);
} Format;

#endif
