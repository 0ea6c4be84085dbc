// An earlier run's result, read in order to resume it. No call is collective. A file that is not a
// result of the same model is STATUS_INPUT.
#ifndef CUSIM_IO_RESULT_HISTORY_H
#define CUSIM_IO_RESULT_HISTORY_H

#include "io/result.h"

typedef struct {
    RunStatus status;
    int64_t planned_steps;
    double planned_end; // of a varying step
    ResultEnd end;
    Timing timing;
    char run_id[RUN_ID_SIZE];
    bool same_label[LABELS];
    bool records_failure; // cusim 0.1.0 did not
    char failure[FAILURE_SIZE];
} History;

// A changed model is refused by the name of a setting that differs.
MUST_CHECK Status history_read(const char *path, const Program *program,
                               const Provenance *provenance, History *history, Error *error);

// Finds where the result ends without the entries past `step`. If `step` is not 0, `series` gets
// the sample that previous() means there.
MUST_CHECK Status history_seek(const char *path, const Program *program, int64_t step,
                               ResultEnd *end, double *series, Error *error);

// Reads one sample, by its number from 0 or, if that is negative, from the end.
MUST_CHECK Status history_sample(const char *path, const Program *program, int64_t entry,
                                 int64_t *step, double *series, Error *error);

// Whether frames hold every cell of every state field.
bool history_frames_are_full(const Program *program);

// Loads the state from a full frame. `saved` gets the values of Program.saved.
MUST_CHECK Status history_load_frame(const char *path, const Program *program, int64_t frame,
                                     const CellSink *sink, double *saved, Error *error);

#endif
