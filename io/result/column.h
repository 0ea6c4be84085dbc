// A dataset seen as a sequence of entries, each one number or one grid, and where its bytes lie.
#ifndef CUSIM_IO_RESULT_COLUMN_H
#define CUSIM_IO_RESULT_COLUMN_H

#include "io/hdf5.h"
#include "io/result/cells.h"

typedef struct {
    const char *name;
    Type type;
    bool has_time;  // the dataset has a leading axis of entries; without one, there is one entry
    int dimensions; // of an entry
    int64_t size[AXES];
} Column;

// The same box of consecutive entries.
typedef struct {
    Box box;
    int64_t first, count;
} Block;

enum { ENTRY_AXIS = AXES, COLUMN_AXES };

// A cell is at address + the sum of index * pitch.
typedef struct {
    uint64_t address, pitch[COLUMN_AXES];
} Placement;

hid_t column_number_type(const Column *column);
Box column_box(const Column *column);
double column_entry_bytes(const Column *column);

// Puts one value for each axis of the dataset into HDF5's order, slowest first. Returns the rank.
int column_order(const Column *column, int64_t entries, const int64_t cells[AXES],
                 hsize_t ordered[COLUMN_AXES]);

// Chooses chunks that follow each other like the cells of one C array, with little padding. There
// are at least two, so the column must hold at least two cells.
void column_choose_chunk(const Column *column, int64_t capacity, hsize_t chunk[COLUMN_AXES]);

// For a dataset stored in such chunks from `address` on, or in one piece if `chunk` is NULL.
Placement column_place(const Column *column, const hsize_t *chunk, uint64_t address);

// Opens the dataset, checks its type and the shape of its entries, and counts them.
MUST_CHECK Status column_open(Hdf5Scope *scope, hid_t group, const Column *column, hid_t *dataset,
                              int64_t *entries);

MUST_CHECK Status column_read(Hdf5Scope *scope, hid_t dataset, const Column *column,
                              const Block *block, void *cells);

#endif
