#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// `file` is what open() has just returned.
static Status read_and_close(int file, const char *path, size_t limit, Text *contents,
                             Error *error) {
    if (file < 0)
        return error_set(error, STATUS_INPUT, "cannot read %s: %s", path, strerror(errno));
    Status status = STATUS_OK;
    char block[1 << 16];
    size_t total = 0;
    for (ssize_t got; status == STATUS_OK && (got = read(file, block, sizeof block)) != 0;) {
        if (got < 0) {
            if (errno != EINTR)
                status =
                    error_set(error, STATUS_INPUT, "cannot read %s: %s", path, strerror(errno));
        } else if ((total += (size_t)got) > limit) {
            status = error_set(error, STATUS_INPUT, "%s is larger than the limit of %zu MiB", path,
                               limit >> 20);
        } else {
            text_append(contents, block, (size_t)got);
        }
    }
    (void)close(file); // nothing was written, so nothing can be lost
    return status;
}

Status file_read(const char *path, size_t limit, Text *contents, Error *error) {
    return read_and_close(open(path, O_RDONLY | O_CLOEXEC), path, limit, contents, error);
}

// The open file is examined, since its name may be given to another at any moment.
Status file_read_protected(const char *path, size_t limit, Text *contents, Error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat facts;
    if (file < 0 || (fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) &&
                     (facts.st_uid == geteuid() || facts.st_uid == 0) &&
                     !(facts.st_mode & (S_IWGRP | S_IWOTH))))
        return read_and_close(file, path, limit, contents, error);
    (void)close(file);
    return error_set(error, STATUS_INPUT, "others can write to %s", path);
}

static int write_all(int file, const char *bytes, size_t length) {
    while (length > 0) {
        ssize_t written = write(file, bytes, length);
        if (written < 0 && errno != EINTR)
            return errno;
        if (written > 0) {
            bytes += written;
            length -= (size_t)written;
        }
    }
    return 0;
}

// Not mkstemp: its mode of 0600 would ignore the umask. Process ids repeat across hosts.
static int create_beside(const char *path, mode_t mode, Text *name) {
    for (int attempt = 0;; attempt++) {
        text_clear(name);
        text_printf(name, "%s.%ld-%d.tmp", path, (long)getpid(), attempt);
        int file = open(text_string(name), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file >= 0 || errno != EEXIST)
            return file;
    }
}

static Status replace(const char *path, mode_t mode, const void *bytes, size_t length,
                      Error *error) {
    Text name = {0};
    int file = create_beside(path, mode, &name);
    int cause = file < 0 ? errno : write_all(file, bytes, length);
    if (file >= 0 && close(file) != 0 && !cause)
        cause = errno;
    if (!cause && rename(text_string(&name), path) != 0)
        cause = errno;
    if (cause && file >= 0)
        (void)unlink(text_string(&name));
    text_free(&name);
    return cause ? error_set(error, STATUS_MACHINE, "cannot write %s: %s", path, strerror(cause))
                 : STATUS_OK;
}

Status file_replace(const char *path, const void *bytes, size_t length, Error *error) {
    return replace(path, 0666, bytes, length, error);
}

Status file_replace_protected(const char *path, const void *bytes, size_t length, Error *error) {
    return replace(path, 0644, bytes, length, error);
}

int file_open_folder(const char *path) {
    Text copy = {0};
    text_add(&copy, path);
    int folder = open(dirname(copy.bytes), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    text_free(&copy);
    return folder;
}

Status file_make_parents(const char *path, Error *error) {
    Status status = STATUS_OK;
    Text folder = {0};
    for (const char *slash = path;
         status == STATUS_OK && *slash && (slash = strchr(slash + 1, '/'));) {
        text_clear(&folder);
        text_append(&folder, path, (size_t)(slash - path));
        if (mkdir(text_string(&folder), 0777) != 0 && errno != EEXIST)
            status = error_set(error, STATUS_MACHINE, "cannot make the folder %s: %s",
                               text_string(&folder), strerror(errno));
    }
    text_free(&folder);
    return status;
}

bool file_is_same(const char *path, const char *other) {
    struct stat one, two;
    return path && stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev &&
           one.st_ino == two.st_ino;
}
