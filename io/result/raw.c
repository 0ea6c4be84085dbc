#include "io/result/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { EAGER_BYTES = 1 << 20 };

static Status fail(const RawFile *raw, Error *error) {
    return error_set(error, STATUS_MACHINE, "cannot write %s: %s", raw->path, strerror(errno));
}

Status raw_borrow(Hdf5Scope *scope, hid_t file, RawFile *raw) {
    void *descriptor = NULL;
    TRY(hdf5_check(scope, H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor)));
    *raw = (RawFile){.path = scope->path, .descriptor = *(int *)descriptor};
    return STATUS_OK;
}

Status raw_share(const RawFile *own, const char *path, RawFile *raw, Error *error) {
    *raw = *own;
    return ranks_count() > 1 ? ranks_file_open(path, &raw->shared, error) : STATUS_OK;
}

static Status write_run(const RawFile *raw, uint64_t offset, const char *bytes, size_t length,
                        Error *error) {
    if (raw->shared)
        return ranks_file_write(raw->shared, offset, bytes, length, error);
    for (size_t done = 0; done < length;) {
        ssize_t written =
            pwrite(raw->descriptor, bytes + done, length - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return fail(raw, error);
        done += written > 0 ? (size_t)written : 0;
    }
    // A hint: the disk works while the next piece is copied, instead of waiting for the sync.
    if (length >= EAGER_BYTES)
        (void)sync_file_range(raw->descriptor, (off_t)offset, (off_t)length, SYNC_FILE_RANGE_WRITE);
    return STATUS_OK;
}

Status raw_write(const RawFile *raw, const Placement *placement, const Block *block,
                 const void *cells, Error *error) {
    uint64_t extent[COLUMN_AXES], origin = placement->address;
    for (int axis = 0; axis < COLUMN_AXES; axis++) {
        bool entries = axis == ENTRY_AXIS;
        extent[axis] = (uint64_t)(entries ? block->count : box_extent(&block->box, axis));
        origin +=
            (uint64_t)(entries ? block->first : block->box.begin[axis]) * placement->pitch[axis];
    }
    // The fastest axes that leave no gap in the file make one run.
    uint64_t length = placement->pitch[0], runs = 1;
    int joined = 0;
    while (joined < COLUMN_AXES && length == placement->pitch[joined])
        length *= extent[joined++];
    for (int axis = joined; axis < COLUMN_AXES; axis++)
        runs *= extent[axis];
    for (uint64_t run = 0; length > 0 && run < runs; run++) {
        uint64_t offset = origin, rest = run;
        for (int axis = joined; axis < COLUMN_AXES; rest /= extent[axis++])
            offset += rest % extent[axis] * placement->pitch[axis];
        TRY(write_run(raw, offset, (const char *)cells + run * length, length, error));
    }
    return STATUS_OK;
}

Status raw_sync(const RawFile *raw, Error *error) {
    if (raw->shared)
        return ranks_file_sync(raw->shared, error);
    bool synced = fdatasync(raw->descriptor) == 0;
    return synced || errno == EINVAL ? STATUS_OK : fail(raw, error); // some mounts cannot sync
}

Status raw_close(RawFile *raw, Error *error) {
    RanksFile *shared = raw->shared;
    raw->shared = NULL;
    return shared ? ranks_file_close(shared, error) : STATUS_OK;
}
