#include "io/result/watch.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

// Between two spans of cells, only coordinates and users' datasets are longer than twice this.
enum { EDGE_BYTES = 256 << 10, BLOCK_BYTES = 32 << 10 };

// On NFS and SMB, flock takes a lock of fcntl's kind, which a server may enforce on the other
// ranks.
static bool would_block_ranks(int descriptor) {
    struct flock probe = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return ranks_count() > 1 && fcntl(descriptor, F_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

Status watch_lock(const RawFile *file, Error *error) {
    if (flock(file->descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(error, STATUS_MACHINE, "another program has %s open for writing",
                         file->path);
    if (would_block_ranks(file->descriptor))
        (void)flock(file->descriptor, LOCK_UN); // fails only where no lock was taken
    return STATUS_OK;
}

void watch_add_span(Watch *watch, Span cells) {
    *APPEND(watch->cells, watch->span_count) = cells;
}

static int by_address(const void *a, const void *b) {
    const Span *left = a, *right = b;
    return (left->begin > right->begin) - (left->begin < right->begin);
}

// What cannot be read is left out, so the hash differs.
static uint64_t hash_bytes(int descriptor, uint64_t at, uint64_t end, uint64_t hash) {
    char block[BLOCK_BYTES];
    for (; at < end; at += sizeof block) {
        size_t wanted = end - at < sizeof block ? end - at : sizeof block;
        ssize_t got = pread(descriptor, block, wanted, (off_t)at);
        hash = XXH3_64bits_withSeed(block, got > 0 ? (size_t)got : 0, hash);
    }
    return hash;
}

static uint64_t hash_metadata(const Watch *watch) {
    uint64_t hash = 0, at = 0;
    for (int i = 0; i <= watch->span_count; i++) {
        bool last = i == watch->span_count;
        uint64_t end = last ? (uint64_t)watch->facts.st_size : watch->cells[i].begin;
        if (end > at + 2 * (uint64_t)EDGE_BYTES) {
            hash = hash_bytes(watch->file.descriptor, at, at + EDGE_BYTES, hash);
            at = end - EDGE_BYTES;
        }
        hash = hash_bytes(watch->file.descriptor, at, end, hash);
        at = last ? end : watch->cells[i].end;
    }
    return hash;
}

void watch_start(Watch *watch, const RawFile *file) {
    watch->file = *file;
    watch->exact_times = raw_is_local(file); // a server may date our writes late, as if another's
    if (watch->span_count)
        qsort(watch->cells, (size_t)watch->span_count, sizeof *watch->cells, by_address);
    (void)fstat(file->descriptor, &watch->facts); // a failure shows at the first check
    watch->metadata = hash_metadata(watch);
}

void watch_free(Watch *watch) {
    free(watch->cells);
    *watch = (Watch){0};
}

void watch_note_cells(Watch *watch) {
    struct stat now;
    if (watch->exact_times && fstat(watch->file.descriptor, &now) == 0)
        watch->facts.st_mtim = now.st_mtim;
}

void watch_note_commit(Watch *watch) {
    watch_note_cells(watch);
    watch->metadata = hash_metadata(watch);
}

Harm watch_check_name(const Watch *watch) {
    struct stat held, named;
    if (stat(watch->file.path, &named) != 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ESTALE ? HARM_REMOVED : HARM_NONE;
    bool same = fstat(watch->file.descriptor, &held) == 0 && held.st_dev == named.st_dev &&
                held.st_ino == named.st_ino;
    return same ? HARM_NONE : HARM_REPLACED;
}

static bool is_before(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

// `touch` does no harm. Unlike a write, it brings the time of access along.
Harm watch_check_time(const Watch *watch) {
    struct stat now;
    bool written =
        watch->exact_times && fstat(watch->file.descriptor, &now) == 0 &&
        (now.st_size != watch->facts.st_size ||
         (is_before(watch->facts.st_mtim, now.st_mtim) && is_before(now.st_atim, now.st_mtim)));
    return written ? HARM_CHANGED : HARM_NONE;
}

// A file that was emptied in the midst of a commit has the hash that was noted, but no signature.
static bool is_whole(const Watch *watch) {
    static const char signature[] = "\211HDF";
    char start[sizeof signature] = {0};
    struct stat now;
    return fstat(watch->file.descriptor, &now) == 0 && now.st_size == watch->facts.st_size &&
           pread(watch->file.descriptor, start, sizeof start - 1, 0) > 0 &&
           strcmp(start, signature) == 0;
}

Harm watch_check_all(const Watch *watch) {
    if (watch_check_time(watch) || !is_whole(watch) || hash_metadata(watch) != watch->metadata)
        return HARM_CHANGED;
    return watch_check_name(watch);
}
