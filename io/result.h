// Writes a result file so that a kill at any moment loses nothing that was committed. Calls are
// collective, and a failure is the same on every rank; after one, only result_close may follow.
// With one rank, any thread may call, one at a time.
#ifndef CUSIM_IO_RESULT_H
#define CUSIM_IO_RESULT_H

#include "io/result/destination.h"
#include "io/result/layout.h"

typedef struct Result Result;

// How far a result has come.
typedef struct {
    Counts counts;
    int64_t last_step[TABLES]; // -1 in an empty table
} ResultEnd;

// The bytes of data that a whole run writes.
double result_bytes(const Program *program);

// The destination must be claimed. It, the program and the provenance's strings must outlive the
// result.
Result *result_new(const Destination *destination, const Program *program,
                   const Provenance *provenance);
void result_close(Result *result);

// Begins a new file, which replaces any old one at the first commit.
MUST_CHECK Status result_create(Result *result, Error *error);

// Or continues the old file from `end`, dropping what follows. It is copied only if it lacks room
// or is to be relabelled.
MUST_CHECK Status result_continue(Result *result, const ResultEnd *end, const Timing *timing,
                                  bool relabel, Error *error);

// Entries come in the order of their steps, and a step's sample before its frame.
MUST_CHECK Status result_add_sample(Result *result, int64_t step, const double *series,
                                    Error *error);
MUST_CHECK Status result_add_frame(Result *result, int64_t step, const CellSource *source,
                                   Error *error);

// Makes all that was added durable, and visible to readers.
MUST_CHECK Status result_commit(Result *result, RunStatus status, const Timing *timing,
                                Error *error);

// Gives back room that was not used, if that is worth a copy. If the copy cannot be made, the file
// stays as it is, with a warning.
MUST_CHECK Status result_trim(Result *result, const Notes *notes, Error *error);

// Not collective. Includes what is not yet committed.
const ResultEnd *result_end(const Result *result);

#endif
