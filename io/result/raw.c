#include "io/result/raw.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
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

static uint32_t file_system_of(int descriptor) {
    struct statfs disk;
    return fstatfs(descriptor, &disk) == 0 ? (uint32_t)disk.f_type : 0;
}

bool raw_is_local(const RawFile *raw) {
    static const uint32_t local[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
    uint32_t type = file_system_of(raw->descriptor);
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if (type == local[i])
            return true;
    return false;
}

static Status sync_alone(const RawFile *raw, Error *error) {
    bool synced = fdatasync(raw->descriptor) == 0;
    return synced || errno == EINVAL ? STATUS_OK : fail(raw, error); // some mounts cannot sync
}

// Opening the folder makes an NFS client check the names that it remembers, of which a draft's may
// still lead to the last checkpoint. Without O_DSYNC, such a client widens a write to whole pages,
// and so puts stale bytes over another rank's cells.
static Status open_for_rank(RawFile *raw, Error *error) {
    int folder = file_open_folder(raw->path), flags = O_WRONLY | O_CLOEXEC;
    raw->descriptor = open(raw->path, flags);
    if (raw->descriptor >= 0 && file_system_of(raw->descriptor) == NFS_SUPER_MAGIC) {
        (void)close(raw->descriptor); // nothing was written
        raw->descriptor = open(raw->path, flags | O_DSYNC);
    }
    Status status = raw->descriptor < 0 ? fail(raw, error) : STATUS_OK;
    if (folder >= 0)
        (void)close(folder);
    return status;
}

Status raw_share(const RawFile *own, const char *path, RawFile *raw, Error *error) {
    *raw = *own;
    if (ranks_count() == 1)
        return STATUS_OK;
    TRY(ranks_agree(ranks_self() == 0 ? sync_alone(own, error) : STATUS_OK, error));
    RawFile mine = {.path = path, .shared = true};
    Status status = ranks_agree(open_for_rank(&mine, error), error);
    if (status == STATUS_OK)
        *raw = mine;
    else if (mine.descriptor >= 0)
        (void)close(mine.descriptor); // nothing was written
    return status;
}

static Status write_run(const RawFile *raw, uint64_t offset, const char *bytes, size_t length,
                        Error *error) {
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

// A network's client shows other hosts' writes only after an open, and NFS may keep its pages even
// then while the file is being written. Left stale, they would be copied, or written back along
// with HDF5's metadata. The file may have been renamed, so it is reopened by its descriptor.
static void forget_cached_pages(const RawFile *raw) {
    char name[32];
    (void)snprintf(name, sizeof name, "/proc/self/fd/%d", raw->descriptor);
    int again = open(name, O_RDONLY | O_CLOEXEC);
    if (again >= 0)
        (void)close(again);
    (void)posix_fadvise(raw->descriptor, 0, 0, POSIX_FADV_DONTNEED); // fails only on a bug
}

Status raw_sync(const RawFile *raw, Error *error) {
    if (!raw->shared)
        return sync_alone(raw, error);
    TRY(ranks_agree(sync_alone(raw, error), error));
    if (ranks_self() == 0 && !raw_is_local(raw))
        forget_cached_pages(raw);
    return STATUS_OK;
}

Status raw_close(RawFile *raw, Error *error) {
    if (!raw->shared)
        return STATUS_OK;
    Status status = close(raw->descriptor) == 0 ? STATUS_OK : fail(raw, error);
    *raw = (RawFile){.path = raw->path, .descriptor = -1};
    return ranks_agree(status, error);
}
