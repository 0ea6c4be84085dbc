// A new HDF5 file under a temporary name, which takes its place only when it is whole.
#ifndef CUSIM_IO_RESULT_DRAFT_H
#define CUSIM_IO_RESULT_DRAFT_H

#include "io/result/raw.h"

typedef struct {
    const char *path, *draft;
} DraftName;

// Refuses at once if the disk clearly lacks room for `bytes`.
MUST_CHECK Status draft_create(Hdf5Scope *scope, const DraftName *name, double bytes,
                               hid_t creation, hid_t access, hid_t *file);

// Flushes, and claims the disk space of all that HDF5 has allocated, so that a full disk shows now.
// Not every file system can.
MUST_CHECK Status draft_reserve(Hdf5Scope *scope, hid_t file, RawFile *raw);

// Returns once a closed draft is on disk.
MUST_CHECK Status draft_sync(const DraftName *name, Error *error);

// The draft must be on disk. It inherits the permissions of the file that it replaces.
MUST_CHECK Status draft_publish(const DraftName *name, Error *error);

void draft_discard(const DraftName *name);

#endif
