// The whole state of a run at one step, in a file beside its result.
#ifndef CUSIM_IO_CHECKPOINT_H
#define CUSIM_IO_CHECKPOINT_H

#include "io/result/draft.h"
#include "io/result/layout.h"

typedef struct {
    int64_t step;
    double time;                   // kept only for a varying step
    int64_t counts[TABLE_RECORDS]; // the samples and frames that the result held by then
    int64_t entries;               // and those of all its records
    char run_id[RUN_ID_SIZE];
    uint64_t checksum; // as read; checkpoint_write makes its own
} CheckpointHeader;

// For a state at an instant, of a result that holds `counts`.
CheckpointHeader checkpoint_header(Instant at, const Counts *counts, const char *run_id);

// Whether a result that holds `counts` has all that came before the checkpoint.
bool checkpoint_follows(const CheckpointHeader *header, const Counts *counts);

// Collective. `saved` has the values of Program.saved. The old checkpoint stays until the new one
// is on disk.
MUST_CHECK Status checkpoint_write(const DraftName *name, const Program *program,
                                   const CheckpointHeader *header, const double *saved,
                                   const CellSource *source, Error *error);

// Not collective. In these two, an unreadable or damaged file is STATUS_INPUT.
MUST_CHECK Status checkpoint_read_header(const char *path, CheckpointHeader *header, Error *error);

// Collective. Damage may come to light only when the sink has been filled.
MUST_CHECK Status checkpoint_load(const char *path, const Program *program,
                                  const CheckpointHeader *header, const CellSink *sink,
                                  double *saved, Error *error);

#endif
