// Whole files, read at once and replaced atomically.
#ifndef CUSIM_BASE_FILE_H
#define CUSIM_BASE_FILE_H

#include "base/error.h"
#include "base/text.h"

#include <stdbool.h>

// Appends the file to `contents`. A missing file, a folder, or more than `limit` bytes is
// STATUS_INPUT.
MUST_CHECK Status file_read(const char *path, size_t limit, Text *contents, Error *error);

// The same, but only for a plain file that nobody except the user or root can have written.
MUST_CHECK Status file_read_protected(const char *path, size_t limit, Text *contents, Error *error);

// Writes beside `path` and renames, so that a reader sees the old file or the whole new one.
MUST_CHECK Status file_replace(const char *path, const void *bytes, size_t length, Error *error);

// The same, but whatever the umask, only the user can write to the file.
MUST_CHECK Status file_replace_protected(const char *path, const void *bytes, size_t length,
                                         Error *error);

// A descriptor of the folder that holds `path`, or -1.
int file_open_folder(const char *path);

// Makes the folders that lead to `path`, leaving out its last component.
MUST_CHECK Status file_make_parents(const char *path, Error *error);

// Whether both paths lead to one file, which exists. The first may be NULL.
bool file_is_same(const char *path, const char *other);

#endif
