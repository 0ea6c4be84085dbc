// Writes a result file so that a kill at any moment loses nothing that was committed. Calls are
// collective, and a failure is the same on every rank; after one, only result_close may follow.
// With one rank, any thread may call, one at a time.
#ifndef CUSIM_IO_RESULT_H
#define CUSIM_IO_RESULT_H

#include "io/result/destination.h"
#include "io/result/entries.h"
#include "io/result/layout.h"

typedef struct Result Result;

// How far a result has come.
typedef struct {
    Counts counts;
    int64_t last_step[MOST_TABLES]; // -1 in an empty table
    double last_time[MOST_TABLES];
} ResultEnd;

static inline Instant result_last(const ResultEnd *end, Table table) {
    return (Instant){end->last_step[table], end->last_time[table]};
}

// The bytes of data that a whole run writes, in the tables whose lengths can be foreseen.
double result_bytes(const Program *program);

// The destination must be claimed. It, the program and the provenance's strings must outlive the
// result.
Result *result_new(const Destination *destination, const Program *program,
                   const Provenance *provenance);
void result_close(Result *result);

// Begins a new file, which replaces any old one at the first commit.
MUST_CHECK Status result_create(Result *result, Error *error);

// Or continues the old file from `end`, dropping what follows. It is copied only if it lacks room
// or is to be relabelled. A copy keeps what users have added.
MUST_CHECK Status result_continue(Result *result, const ResultEnd *end, const Timing *timing,
                                  bool relabel, Error *error);

// Entries come in the order of their steps, and a frame after all others up to its step.
MUST_CHECK Status result_add_sample(Result *result, Instant at, const double *series, Error *error);
// `saved` has the values of Program.saved.
MUST_CHECK Status result_add_frame(Result *result, Instant at, const double *saved,
                                   const CellSource *source, Error *error);

// Each rank gives its part of the same entries.
MUST_CHECK Status result_add_entries(Result *result, int record, const EntryList *entries,
                                     Error *error);

// Makes all that was added durable, and visible to readers.
MUST_CHECK Status result_commit(Result *result, RunStatus status, const Timing *timing,
                                Error *error);

// Not collective. Says in the next commits why the run's numbers have failed. It may be cut short.
void result_set_failure(Result *result, const char *failure);

// Copies the file if that gives back much unused room, or if it has no place for the failure. If
// the copy cannot be made, the file stays as it is, with a warning.
MUST_CHECK Status result_trim(Result *result, const Notes *notes, Error *error);

// NULL, or what another program has done to the file, as in "was replaced by another file". That is
// no failure of a call, so that the run can still reach a checkpoint: entries go on being counted,
// and are written as long as the open file is intact. Not collective, and for any thread at any
// time.
const char *result_harm(const Result *result);

// Not collective. Includes what is not yet committed.
const ResultEnd *result_end(const Result *result);

#endif
