// Checked calls into HDF5.
#ifndef CUSIM_IO_HDF5_H
#define CUSIM_IO_HDF5_H

#include "base/text.h"

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

// Work on one file: how its failures read, and the identifiers that it has open. Functions can
// then return at the first failure, and whoever began the scope ends it.
typedef struct {
    const char *verb, *path; // "cannot VERB PATH: cause"
    Status kind;
    Error *error;
    hid_t *held;
    int count;
} Hdf5Scope;

// If it is not, threads that may meet in the library hold the lock, which is recursive.
bool hdf5_is_thread_safe(void);
void hdf5_lock(void);
void hdf5_unlock(void);

// For a program that owns the process, before any other call and before MPI starts. HDF5's exit
// handler would try again to flush a draft whose last write failed. So would MPI_Finalize, if a
// parallel HDF5 started after MPI.
void hdf5_skip_exit_handler(void);

// Keeps HDF5 from printing errors on this thread, until its handler is restored.
void hdf5_silence(void);
void hdf5_restore_handler(void);

// Also silences the library, so it comes before any other HDF5 call on each thread.
Hdf5Scope hdf5_begin(const char *verb, const char *path, Status kind, Error *error);

// Closes all but the first `keep` identifiers, newest first. A failure goes unreported.
void hdf5_release(Hdf5Scope *scope, int keep);
void hdf5_end(Hdf5Scope *scope);

// Like hdf5_release, for a new file: closing it still writes, even after a flush.
MUST_CHECK Status hdf5_close(Hdf5Scope *scope, int keep);

// Ends a scope that wrote. After a failure, no more writes reach its files: closing flushes, which
// under a file-size limit would ruin a whole file.
void hdf5_end_writing(Hdf5Scope *scope, Status outcome);

// Fills the scope's error with the cause of the HDF5 call that just failed.
void hdf5_explain(Hdf5Scope *scope);

// For the result of any call that is negative on failure.
MUST_CHECK static inline Status hdf5_check(Hdf5Scope *scope, int64_t result) {
    if (result >= 0)
        return STATUS_OK;
    hdf5_explain(scope);
    return scope->kind == STATUS_INPUT ? STATUS_INPUT : STATUS_MACHINE;
}

// For a call that opens something: `hdf5_hold(scope, H5Dopen2(...), &dataset)`.
MUST_CHECK Status hdf5_hold(Hdf5Scope *scope, hid_t opened, hid_t *id);

// File access properties: one plain descriptor, and no lock.
MUST_CHECK Status hdf5_access(Hdf5Scope *scope, hid_t *properties);

// Opens the scope's path for reading, without a lock, so that a running job is not disturbed.
MUST_CHECK Status hdf5_open(Hdf5Scope *scope, hid_t *file);

// Attributes. A missing one is a failure. Text may be of fixed or variable length, and is appended.
MUST_CHECK Status hdf5_read_text(Hdf5Scope *scope, hid_t object, const char *name, Text *text);
// `type` is that of `values`, such as H5T_NATIVE_DOUBLE. The attribute must hold `count` numbers.
MUST_CHECK Status hdf5_read_numbers(Hdf5Scope *scope, hid_t object, const char *name, hid_t type,
                                    void *values, int count);

// Creates an attribute of fixed-length, null-padded text.
MUST_CHECK Status hdf5_write_text(Hdf5Scope *scope, hid_t object, const char *name,
                                  const char *text, H5T_cset_t encoding);
// Creates an attribute, a scalar if `count` is 1.
MUST_CHECK Status hdf5_write_numbers(Hdf5Scope *scope, hid_t object, const char *name, hid_t type,
                                     const void *values, int count);

// Changes an attribute in place. Text is padded or cut to the length that it has.
MUST_CHECK Status hdf5_change_text(Hdf5Scope *scope, hid_t object, const char *name,
                                   const char *text);
MUST_CHECK Status hdf5_change_number(Hdf5Scope *scope, hid_t object, const char *name, hid_t type,
                                     const void *value);

// Gives a dataset's rank and, slowest axis first, its extents.
MUST_CHECK Status hdf5_extents(Hdf5Scope *scope, hid_t dataset, int *rank,
                               hsize_t extents[H5S_MAX_RANK]);

// Reads a packed block of a dataset as `type`. `step` may be NULL for every element.
MUST_CHECK Status hdf5_read_block(Hdf5Scope *scope, hid_t dataset, const hsize_t *start,
                                  const hsize_t *step, const hsize_t *count, hid_t type,
                                  void *values);

#endif
