// Reads a result piece by piece, also while its run goes on or after it was killed. It sees the
// frames and samples that were complete when it was opened.
#ifndef CUSIM_IO_READER_H
#define CUSIM_IO_READER_H

#include "io/result/layout.h"

// Labels have their control characters escaped. Names, and the three texts that repeat a run, are
// as stored. Datasets and parameters that users have added are left out unless they fit.
typedef struct {
    const char *path, *title, *status, *failure, *version, *backend, *device;
    const char *config, *overrides, *inputs;
    int ranks;
    Timing timing;

    Grid grid;    // of the stored cells, as a cell-centred one
    bool strided; // the run's grid had more
    Field *fields;
    int field_count;
    Series *series;
    int series_count;
    Parameter *parameters;
    int parameter_count;
    int64_t frame_count, sample_count;

    struct ReaderFile *file;
} Reader;

// A foreign or damaged file is STATUS_INPUT. The caller closes the reader, also after a failure.
MUST_CHECK Status reader_open(const char *path, Reader *reader, Error *error);
void reader_close(Reader *reader);

MUST_CHECK Status reader_frame_time(const Reader *reader, int64_t frame, int64_t *step,
                                    double *time, Error *error);

// Packed, x fastest.
MUST_CHECK Status reader_cells(const Reader *reader, int field, int64_t frame, const Box *box,
                               double *values, Error *error);

// `series` is an index into Reader.series, or one of these.
enum { READER_TIMES = -1, READER_STEPS = -2 };
MUST_CHECK Status reader_samples(const Reader *reader, int series, int64_t first, int64_t count,
                                 double *values, Error *error);

#endif
