// Writes cells straight to the space that HDF5 has set aside for them. HDF5 itself then writes only
// metadata, at moments that the caller chooses.
#ifndef CUSIM_IO_RESULT_RAW_H
#define CUSIM_IO_RESULT_RAW_H

#include "base/ranks.h"
#include "io/result/column.h"

typedef struct {
    const char *path;
    int descriptor; // HDF5's, on the rank that has the file open, unless it is shared
    bool shared;    // every rank has a descriptor of its own, and writes its own bytes
} RawFile;

// Borrows the descriptor of an open file, for this rank alone.
MUST_CHECK Status raw_borrow(Hdf5Scope *scope, hid_t file, RawFile *raw);

// Whether this host's kernel alone keeps the file, which is so only for well-known file systems.
bool raw_is_local(const RawFile *raw);

// Collective. Opens the file that rank 0 has borrowed as `own` to every rank, once all that rank 0
// has written is on disk. The path must outlast `raw`.
MUST_CHECK Status raw_share(const RawFile *own, const char *path, RawFile *raw, Error *error);

MUST_CHECK Status raw_write(const RawFile *raw, const Placement *placement, const Block *block,
                            const void *cells, Error *error);

// Collective for a shared file, and so is closing. Returns once all writes are on disk, and
// rank 0 would read them.
MUST_CHECK Status raw_sync(const RawFile *raw, Error *error);
MUST_CHECK Status raw_close(RawFile *raw, Error *error);

#endif
