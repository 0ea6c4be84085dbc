#include "io/result/destination.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *keep(Arena *arena, Text *text) {
    const char *kept = arena_string(arena, text_string(text), text->length);
    text_free(text);
    return kept;
}

static const char *with_suffix(Arena *arena, const char *path, const char *suffix) {
    Text name = {0};
    text_printf(&name, "%s%s", path, suffix);
    return keep(arena, &name);
}

// NAME.h5 becomes NAME.TAG.h5. Other dots stay where they are: F0.03 becomes F0.03.TAG.h5.
static const char *with_tag(Arena *arena, const char *path, const char *tag) {
    static const char *const extensions[] = {".h5", ".hdf5", ".hdf", ".nc", ".vtkhdf"};
    const char *dot = strrchr(path, '.');
    bool known = false;
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        known |= strcmp(dot, extensions[i]) == 0;
    Text name = {0};
    text_append(&name, path, known ? (size_t)(dot - path) : strlen(path));
    text_printf(&name, ".%s%s", tag, known ? dot : extensions[0]);
    return keep(arena, &name);
}

// Unlike realpath, this keeps a plain name as it was typed, and follows a link to a missing file.
static const char *follow_links(Arena *arena, const char *path) {
    enum { MOST_LINKS = 40 };
    char target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(path, target, sizeof target);
        if (length <= 0)
            break;
        const char *slash = strrchr(path, '/');
        Text name = {0};
        text_append(&name, path, slash && target[0] != '/' ? (size_t)(slash + 1 - path) : 0);
        text_append(&name, target, (size_t)length);
        path = keep(arena, &name);
    }
    return path;
}

Destination destination_name(const char *output) {
    Destination destination = {.lock = -1};
    Arena *arena = &destination.arena;
    const char *path = follow_links(arena, output);
    const char *checkpoint = with_tag(arena, path, "checkpoint");
    destination.result = (DraftName){path, with_suffix(arena, path, ".tmp")};
    destination.checkpoint = (DraftName){checkpoint, with_suffix(arena, checkpoint, ".tmp")};
    destination.lock_path = with_suffix(arena, path, ".lock");
    return destination;
}

static Status fail(const char *verb, const char *path, Error *error) {
    return error_set(error, STATUS_MACHINE, "cannot %s %s: %s", verb, path, strerror(errno));
}

// A rename would replace a device or a folder as readily as a file.
static Status check_plain_file(const char *path, Error *error) {
    struct stat facts;
    bool names_folder = !*path || path[strlen(path) - 1] == '/';
    if (names_folder || (lstat(path, &facts) == 0 && !S_ISREG(facts.st_mode)))
        return error_set(error, STATUS_MACHINE, "cannot write %s: it is not a plain file", path);
    return STATUS_OK;
}

static void discard_drafts(const Destination *destination) {
    draft_discard(&destination->result);
    draft_discard(&destination->checkpoint);
}

static bool still_named(int descriptor, const char *path) {
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && stat(path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

// The kernel drops the lock of a dead process, so a file left behind blocks nobody. A run that ends
// removes the file while it holds the lock, so a lock counts only if its file is still there.
static Status take_lock(Destination *destination, bool to_write, const Notes *notes, Error *error) {
    const char *output = destination->result.path;
    for (;;) {
        int lock = open(destination->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (lock < 0 && errno == EACCES) // it may be another user's
            lock = open(destination->lock_path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
        if (lock < 0 && !to_write && (errno == ENOENT || errno == EACCES || errno == EROFS))
            return STATUS_OK;
        if (lock < 0)
            return fail("write", output, error);
        int cause = flock(lock, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
        if (cause != EWOULDBLOCK && (cause || still_named(lock, destination->lock_path))) {
            if (cause)
                notes_send(notes, NOTE_WARNING, (Place){0},
                           "cannot lock %s (%s), so nothing stops a second run from writing it",
                           output, strerror(cause));
            destination->lock = lock;
            discard_drafts(destination);
            return STATUS_OK;
        }
        (void)close(lock);
        if (cause)
            return error_set(error, STATUS_MACHINE, "another run is writing %s", output);
    }
}

static Status claim_alone(Destination *destination, bool to_write, const Notes *notes,
                          Error *error) {
    TRY(check_plain_file(destination->result.path, error));
    if (to_write)
        TRY(file_make_parents(destination->result.path, error));
    return take_lock(destination, to_write, notes, error);
}

Status destination_claim(Destination *destination, bool to_write, const Notes *notes,
                         Error *error) {
    bool mine = ranks_self() == 0 && destination->lock < 0;
    return ranks_agree(mine ? claim_alone(destination, to_write, notes, error) : STATUS_OK, error);
}

static bool exists(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0;
}

static Status set_aside_alone(const Destination *destination, const Notes *notes, Error *error) {
    const char *path = destination->result.path, *kept = path;
    if (!exists(path))
        return STATUS_OK;
    Arena arena = {0};
    for (long number = 1; exists(kept); number++) {
        char tag[32];
        (void)snprintf(tag, sizeof tag, "%ld", number);
        kept = with_tag(&arena, path, tag);
    }
    const char *checkpoint = destination->checkpoint.path;
    Status status = STATUS_OK;
    if (rename(path, kept) != 0)
        status = fail("rename", path, error);
    else if (exists(checkpoint) && rename(checkpoint, with_tag(&arena, kept, "checkpoint")) != 0)
        status = fail("rename", checkpoint, error);
    else
        notes_send(notes, NOTE_INFO, (Place){0}, "kept the earlier %s as %s (--force replaces it)",
                   path, kept);
    arena_free(&arena);
    return status;
}

Status destination_set_aside(const Destination *destination, const Notes *notes, Error *error) {
    return ranks_agree(ranks_self() == 0 ? set_aside_alone(destination, notes, error) : STATUS_OK,
                       error);
}

Status destination_remove_checkpoint(const Destination *destination, Error *error) {
    const char *path = destination->checkpoint.path;
    bool failed = ranks_self() == 0 && unlink(path) != 0 && errno != ENOENT;
    return ranks_agree(failed ? fail("remove", path, error) : STATUS_OK, error);
}

void destination_release(Destination *destination) {
    if (destination->lock >= 0) {
        discard_drafts(destination);
        (void)unlink(destination->lock_path); // one that stays blocks nobody
        (void)close(destination->lock);
    }
    arena_free(&destination->arena);
    *destination = (Destination){.lock = -1};
}
