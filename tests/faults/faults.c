// Preloaded into cusim, this makes one chosen call that changes a file go wrong.
//   FAULT_FILES   only files whose path holds this text count
//   FAULT_RANK    only this rank's calls count; 0 by default
//   FAULT_AT      the number of the call, from 1
//   FAULT_SIGNAL  is raised before it; without one, it and all later writes find the disk full
//   FAULT_LOG     gets a line for each call: name, path, offset, length, and whether HDF5 made it
//   FAULT_NO_LOCKS  makes locks and reservations unsupported, and the file system unknown
//   FAULT_NFS     makes the file system pass for NFS
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

typedef struct {
    const char *name, *path;
    long long offset, length;
    const void *caller;
} Call;

static long number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

static void log_call(const Call *call) {
    const char *path = getenv("FAULT_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (!log)
        return;
    Dl_info caller;
    bool by_hdf5 = dladdr(call->caller, &caller) && strstr(caller.dli_fname, "libhdf5");
    (void)fprintf(log, "%s\t%s\t%lld\t%lld\t%d\n", call->name, call->path, call->offset,
                  call->length, by_hdf5);
    (void)fclose(log);
}

static bool disk_is_full(const Call *call) {
    static atomic_long calls;
    const char *files = getenv("FAULT_FILES");
    long rank = number_in("OMPI_COMM_WORLD_RANK") + number_in("PMI_RANK"); // one of them is set
    if (!files || !strstr(call->path, files) || number_in("FAULT_RANK") != rank)
        return false;
    log_call(call);
    long number = ++calls, at = number_in("FAULT_AT"), signal = number_in("FAULT_SIGNAL");
    if (signal && number == at)
        (void)kill(getpid(), (int)signal);
    errno = ENOSPC;
    return !signal && at > 0 && number >= at;
}

static bool disk_is_full_for(int descriptor, Call call) {
    char link[64], path[PATH_MAX] = {0};
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) < 0)
        return false;
    const char *slash = strrchr(path, '/');
    call.path = slash ? slash + 1 : path;
    return disk_is_full(&call);
}

#define CALL(path, offset, length)                                                                 \
    ((Call){__func__, path, offset, (long long)(length), __builtin_return_address(0)})

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
ssize_t pwrite(int descriptor, const void *bytes, size_t length, off_t offset) {
    Call call = CALL(NULL, offset, length);
    if (fcntl(descriptor, F_GETFL) & O_DSYNC)
        call.name = "synchronous pwrite";
    return disk_is_full_for(descriptor, call) ? -1
                                              : REAL(pwrite)(descriptor, bytes, length, offset);
}

ssize_t pwrite64(int, const void *, size_t, off64_t) __attribute__((alias("pwrite")));

ssize_t write(int descriptor, const void *bytes, size_t length) {
    return disk_is_full_for(descriptor, CALL(NULL, lseek(descriptor, 0, SEEK_CUR), length))
               ? -1
               : REAL(write)(descriptor, bytes, length);
}

int ftruncate(int descriptor, off_t length) {
    return disk_is_full_for(descriptor, CALL(NULL, 0, length))
               ? -1
               : REAL(ftruncate)(descriptor, length);
}

int ftruncate64(int, off64_t) __attribute__((alias("ftruncate")));

int fallocate(int descriptor, int mode, off_t offset, off_t length) {
    errno = EOPNOTSUPP;
    return number_in("FAULT_NO_LOCKS") || disk_is_full_for(descriptor, CALL(NULL, offset, length))
               ? -1
               : REAL(fallocate)(descriptor, mode, offset, length);
}

int fallocate64(int, int, off64_t, off64_t) __attribute__((alias("fallocate")));

int posix_fadvise(int descriptor, off_t offset, off_t length, int advice) {
    if (advice == POSIX_FADV_DONTNEED)
        (void)disk_is_full_for(descriptor, CALL(NULL, offset, length));
    return REAL(posix_fadvise)(descriptor, offset, length, advice);
}

int posix_fadvise64(int, off64_t, off64_t, int) __attribute__((alias("posix_fadvise")));

// A kill loses nothing that was written, so the tests need not wait for the disk.
int fdatasync(int descriptor) {
    return disk_is_full_for(descriptor, CALL(NULL, 0, 0)) ? -1 : 0;
}

int fsync(int) __attribute__((alias("fdatasync")));

int rename(const char *from, const char *to) {
    return disk_is_full(&CALL(to, 0, 0)) ? -1 : REAL(rename)(from, to);
}

// Removing works on a full disk too.
int unlink(const char *path) {
    (void)disk_is_full(&CALL(path, 0, 0));
    return REAL(unlink)(path);
}

int flock(int descriptor, int operation) {
    if (!number_in("FAULT_NO_LOCKS"))
        return REAL(flock)(descriptor, operation);
    errno = ENOLCK;
    return -1;
}

int fstatfs(int descriptor, struct statfs *facts) {
    int outcome = REAL(fstatfs)(descriptor, facts);
    if (number_in("FAULT_NO_LOCKS"))
        facts->f_type = 0;
    if (number_in("FAULT_NFS"))
        facts->f_type = NFS_SUPER_MAGIC;
    return outcome;
}

int fstatfs64(int descriptor, struct statfs64 *facts) {
    return fstatfs(descriptor, (struct statfs *)facts); // the same on 64-bit systems
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
