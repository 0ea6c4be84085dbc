// The whole state of a run at one step, in a file beside its result.
#ifndef CUSIM_IO_CHECKPOINT_H
#define CUSIM_IO_CHECKPOINT_H

#include "io/result/draft.h"
#include "io/result/layout.h"

typedef struct {
    int64_t step;
    Counts counts; // what the result held by then
    char run_id[RUN_ID_SIZE];
    uint64_t checksum; // as read; checkpoint_write makes its own
} CheckpointHeader;

// Collective. The old checkpoint stays until the new one is on disk.
MUST_CHECK Status checkpoint_write(const DraftName *name, const Program *program,
                                   const CheckpointHeader *header, const CellSource *source,
                                   Error *error);

// Not collective. In these two, an unreadable or damaged file is STATUS_INPUT.
MUST_CHECK Status checkpoint_read_header(const char *path, CheckpointHeader *header, Error *error);

// Collective. Damage may come to light only when the sink has been filled.
MUST_CHECK Status checkpoint_load(const char *path, const Program *program,
                                  const CheckpointHeader *header, const CellSink *sink,
                                  Error *error);

#endif
