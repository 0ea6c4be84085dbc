#include "io/result/destination.h"

#include "base/file.h"
#include "io/checkpoint.h"

#include <ctype.h>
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

// The length of the path without its extension. Other dots are part of the name, as in F0.03.
static size_t stem_length(const char *path) {
    static const char *const extensions[] = {".h5", ".hdf5", ".hdf", ".nc", ".vtkhdf"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (strcmp(dot, extensions[i]) == 0)
            return (size_t)(dot - path);
    return strlen(path);
}

// NAME.h5 becomes NAME, the tag, and .h5.
static const char *with_tag(Arena *arena, const char *path, const char *tag) {
    size_t stem = stem_length(path);
    Text name = {0};
    text_append(&name, path, stem);
    text_printf(&name, "%s%s", tag, path[stem] ? path + stem : ".h5");
    return keep(arena, &name);
}

static const char *checkpoint_name(Arena *arena, const char *result) {
    return with_tag(arena, result, ".checkpoint");
}

static bool exists(const char *path) {
    struct stat facts;
    return lstat(path, &facts) == 0;
}

// With a dot, F=0.h5 would pass for the result of F=0.1.
static const char *free_name(Arena *arena, const char *path) {
    size_t stem = stem_length(path);
    char mark = stem > 0 && isdigit((unsigned char)path[stem - 1]) ? '_' : '.';
    for (long number = 1;; number++) {
        char tag[32];
        (void)snprintf(tag, sizeof tag, "%c%ld", mark, number);
        const char *name = with_tag(arena, path, tag);
        if (!exists(name) && !exists(checkpoint_name(arena, name)))
            return name;
    }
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
    const char *checkpoint = checkpoint_name(arena, path);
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

// For a file that this run needs the name of, but did not write.
static Status move_away(const char *path, const Notes *notes, Error *error) {
    if (!exists(path))
        return STATUS_OK;
    Arena arena = {0};
    const char *kept = free_name(&arena, path);
    Status status = rename(path, kept) == 0 ? STATUS_OK : fail("rename", path, error);
    if (status == STATUS_OK)
        notes_send(notes, NOTE_WARNING, (Place){0}, "kept %s as %s, since this run needs its name",
                   path, kept);
    arena_free(&arena);
    return status;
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

// A run that was killed leaves its lock's file as well as its drafts. Without that, a file with a
// draft's name is somebody else's.
static Status clear_drafts(const Destination *destination, bool after_kill, const Notes *notes,
                           Error *error) {
    if (!after_kill) {
        TRY(move_away(destination->result.draft, notes, error));
        TRY(move_away(destination->checkpoint.draft, notes, error));
    }
    discard_drafts(destination);
    return STATUS_OK;
}

// The kernel drops the lock of a dead process, so a file left behind blocks nobody. A run that ends
// removes the file while it holds the lock, so a lock counts only if its file is still there.
static Status take_lock(Destination *destination, bool to_write, const Notes *notes, Error *error) {
    const char *output = destination->result.path;
    for (;;) {
        bool after_kill = exists(destination->lock_path);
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
                           "cannot lock %s (%s), so nothing stops another program from writing it",
                           output, strerror(cause));
            destination->lock = lock;
            TRY(clear_drafts(destination, after_kill, notes, error));
            destination->owns_drafts = true;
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

void destination_read_run_id(const Destination *destination, char run_id[RUN_ID_SIZE]) {
    Error ignored;
    Hdf5Scope scope = hdf5_begin("read", destination->result.path, STATUS_INPUT, &ignored);
    Text text = {0};
    hid_t file;
    bool known = ranks_self() == 0 && hdf5_open(&scope, &file) == STATUS_OK &&
                 hdf5_read_text(&scope, file, "run_id", &text) == STATUS_OK;
    (void)snprintf(run_id, RUN_ID_SIZE, "%s", known ? text_string(&text) : "");
    text_free(&text);
    hdf5_end(&scope);
}

static bool has_checkpoint_of(const Destination *destination, const char *run_id) {
    CheckpointHeader header;
    Error ignored;
    return *run_id &&
           checkpoint_read_header(destination->checkpoint.path, &header, &ignored) == STATUS_OK &&
           strcmp(header.run_id, run_id) == 0;
}

static Status set_aside_alone(const Destination *destination, const Notes *notes, Error *error) {
    const char *path = destination->result.path, *checkpoint = destination->checkpoint.path;
    if (!exists(path))
        return STATUS_OK;
    char run_id[RUN_ID_SIZE];
    destination_read_run_id(destination, run_id);
    Arena arena = {0};
    const char *kept = free_name(&arena, path);
    Status status = STATUS_OK;
    if (rename(path, kept) != 0)
        status = fail("rename", path, error);
    else if (has_checkpoint_of(destination, run_id) &&
             rename(checkpoint, checkpoint_name(&arena, kept)) != 0)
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

Status destination_protect_checkpoint(const Destination *destination, const char *run_id,
                                      const Notes *notes, Error *error) {
    bool foreign = ranks_self() == 0 && !has_checkpoint_of(destination, run_id);
    return ranks_agree(foreign ? move_away(destination->checkpoint.path, notes, error) : STATUS_OK,
                       error);
}

Status destination_remove_checkpoint(const Destination *destination, const char *run_id,
                                     Error *error) {
    const char *path = destination->checkpoint.path;
    bool failed = ranks_self() == 0 && has_checkpoint_of(destination, run_id) &&
                  unlink(path) != 0 && errno != ENOENT;
    return ranks_agree(failed ? fail("remove", path, error) : STATUS_OK, error);
}

// If the lock's file was deleted, another run may own these names by now. One that is not empty is
// not cusim's, and one that stays blocks nobody.
void destination_release(Destination *destination) {
    struct stat facts;
    if (destination->lock >= 0 && still_named(destination->lock, destination->lock_path)) {
        if (destination->owns_drafts)
            discard_drafts(destination);
        if (fstat(destination->lock, &facts) == 0 && facts.st_size == 0)
            (void)unlink(destination->lock_path);
    }
    if (destination->lock >= 0)
        (void)close(destination->lock);
    arena_free(&destination->arena);
    *destination = (Destination){.lock = -1};
}
