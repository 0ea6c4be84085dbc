#include "io/result/draft.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

// Without this, a hopeless reservation would fill the disk for everyone before it failed.
static Status check_room(const char *path, double bytes, Error *error) {
    struct rlimit limit; // HDF5 cannot close a new file that has met it
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
        bytes > (double)limit.rlim_cur)
        return error_set(error, STATUS_MACHINE, "cannot write %s: %s", path, strerror(EFBIG));
    double room = 0x1p62; // offsets must not overflow
    struct statvfs disk;
    int folder = file_open_folder(path);
    if (folder >= 0 && fstatvfs(folder, &disk) == 0 && disk.f_blocks > 0)
        room = (double)disk.f_bavail * (double)disk.f_frsize;
    if (folder >= 0)
        (void)close(folder);
    if (bytes <= room)
        return STATUS_OK;
    Text sizes = {0};
    text_add_size(&sizes, bytes);
    text_add(&sizes, ", and the disk has room for ");
    text_add_size(&sizes, room);
    error_fill(error, STATUS_MACHINE, (Place){0}, "cannot write %s: it needs %s", path,
               text_string(&sizes));
    text_free(&sizes);
    return STATUS_MACHINE;
}

Status draft_create(Hdf5Scope *scope, const DraftName *name, double bytes, hid_t creation,
                    hid_t access, hid_t *file) {
    draft_discard(name);
    TRY(check_room(name->path, bytes, scope->error));
    return hdf5_hold(scope, H5Fcreate(name->draft, H5F_ACC_EXCL, creation, access), file);
}

Status draft_reserve(Hdf5Scope *scope, hid_t file, RawFile *raw) {
    TRY(hdf5_check(scope, H5Fflush(file, H5F_SCOPE_LOCAL)));
    TRY(raw_borrow(scope, file, raw));
    struct stat facts;
    int cause = fstat(raw->descriptor, &facts) == 0 ? EINTR : errno;
    // Where this is unsupported, posix_fallocate would write zeros, which may reach a server late.
    while (cause == EINTR)
        cause = fallocate(raw->descriptor, 0, 0, facts.st_size) == 0 ? 0 : errno;
    if (cause == 0 || cause == EOPNOTSUPP || cause == EINVAL || cause == ENOSYS)
        return STATUS_OK;
    return error_set(scope->error, STATUS_MACHINE, "cannot write %s: %s", scope->path,
                     strerror(cause));
}

Status draft_sync(const DraftName *name, Error *error) {
    RawFile raw = {.path = name->path, .descriptor = open(name->draft, O_WRONLY | O_CLOEXEC)};
    if (raw.descriptor < 0)
        return error_set(error, STATUS_MACHINE, "cannot write %s: %s", name->path, strerror(errno));
    Status status = raw_sync(&raw, error);
    (void)close(raw.descriptor); // the sync has reported all that can fail
    return status;
}

Status draft_publish(const DraftName *name, Error *error) {
    // Not every file system has permissions or syncs folders, and the file is whole without them.
    struct stat old;
    if (stat(name->path, &old) == 0)
        (void)chmod(name->draft, old.st_mode & ACCESSPERMS);
    if (rename(name->draft, name->path) != 0)
        return error_set(error, STATUS_MACHINE, "cannot write %s: %s", name->path, strerror(errno));
    int folder = file_open_folder(name->path);
    if (folder >= 0) {
        (void)fsync(folder);
        (void)close(folder);
    }
    return STATUS_OK;
}

void draft_discard(const DraftName *name) {
    (void)unlink(name->draft); // one that stays makes the next draft_create fail
}
