// Writes cells straight to the space that HDF5 has set aside for them. HDF5 itself then writes only
// metadata, at moments that the caller chooses.
#ifndef CUSIM_IO_RESULT_RAW_H
#define CUSIM_IO_RESULT_RAW_H

#include "base/ranks.h"
#include "io/result/column.h"

typedef struct {
    const char *path;
    int descriptor;    // HDF5's own, on the rank that has the file open
    RanksFile *shared; // used instead, if present
} RawFile;

// Borrows the descriptor of an open file, for this rank alone.
MUST_CHECK Status raw_borrow(Hdf5Scope *scope, hid_t file, RawFile *raw);

// Collective. Opens the file that rank 0 has borrowed as `own` to every rank.
MUST_CHECK Status raw_share(const RawFile *own, const char *path, RawFile *raw, Error *error);

MUST_CHECK Status raw_write(const RawFile *raw, const Placement *placement, const Block *block,
                            const void *cells, Error *error);

// Collective for a shared file, and so is closing. Returns once all writes are on disk.
MUST_CHECK Status raw_sync(const RawFile *raw, Error *error);
MUST_CHECK Status raw_close(RawFile *raw, Error *error);

#endif
