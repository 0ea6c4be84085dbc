// A result file that is open for appending, on the one rank that touches its metadata. Nothing here
// allocates in the file, and each write leaves it readable, so a kill may come at any point.
#ifndef CUSIM_IO_RESULT_ARCHIVE_H
#define CUSIM_IO_RESULT_ARCHIVE_H

#include "io/result/tables.h"
#include "io/result/watch.h"

// A zeroed Archive is closed.
typedef struct {
    Hdf5Scope held;
    hid_t file, timing, vtk_steps;
    Tables tables; // `complete` is what readers see
    RawFile raw;
    Watch watch;                        // knows of every write that is made here
    Placement *placements[MOST_TABLES]; // by column
    Counts capacity;                    // 0 where another program has stored a dataset differently
    RunStatus status;
    bool records_failure; // cusim 0.1.0 left no room for it
    bool failed;          // so it must be neither flushed nor closed
} Archive;

// Opens the file at `path`, which messages call `shown`, and locks writers out. The caller closes
// the archive either way.
MUST_CHECK Status archive_open(const char *path, const char *shown, const Program *program,
                               Archive *archive, Error *error);
void archive_close(Archive *archive);

// Takes the file over for this run: hides all but the first `keep` entries, and marks it as
// running.
MUST_CHECK Status archive_take_over(Archive *archive, const Provenance *provenance,
                                    const Counts *keep, Error *error);

// Shows readers `counts` entries, which must be on disk by now, and returns when that is too.
MUST_CHECK Status archive_commit(Archive *archive, const Counts *counts, RunStatus status,
                                 const char *failure, const Timing *timing, Error *error);

// Fills the first `counts` entries from another file. They stay hidden until a commit.
MUST_CHECK Status archive_copy(Archive *archive, const Tables *from, const Counts *counts,
                               Error *error);

#endif
