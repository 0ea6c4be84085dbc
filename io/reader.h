// Reads a result piece by piece, also while its run goes on or after it was killed. It sees the
// frames and samples that were complete when it was opened.
#ifndef CUSIM_IO_READER_H
#define CUSIM_IO_READER_H

#include "io/result/layout.h"

typedef struct {
    const char *name, *fields; // such as "u, v"
    int64_t entry_count;
} ListedRecord;

// Labels have their control characters escaped. Names, and the three texts that repeat a run, are
// as stored. Datasets and parameters that users have added are left out unless they fit.
typedef struct {
    const char *path, *title, *status, *failure, *version, *backend, *device;
    const char *config, *overrides, *inputs;
    int ranks;
    Timing timing;

    Grid grid; // of the stored cells, as a cell-centred one
    const char *axis_names[AXES];
    bool strided; // the run's grid had more
    Field *fields;
    int field_count;
    Series *series;
    int series_count;
    Parameter *parameters;
    int parameter_count;
    int64_t frame_count, sample_count;
    ListedRecord *records;
    int record_count;

    // After reader_enter_record.
    const char *record;
    const char *place; // on the axes that it does not keep, as in ", y = 4.5, mean over z"
    bool shows_time;   // the grid's last axis counts entries, and there is one frame

    struct ReaderFile *file;
} Reader;

// A foreign or damaged file is STATUS_INPUT. The caller closes the reader, also after a failure.
MUST_CHECK Status reader_open(const char *path, Reader *reader, Error *error);
void reader_close(Reader *reader);

// From now on, the grid, the fields and the frames are those of one of Reader.records. The grid has
// the axes that the record keeps, which may be none, or else the axis "point".
MUST_CHECK Status reader_enter_record(Reader *reader, int record, Error *error);

// Makes time an axis of a record that has entries, and fewer than three axes. If they are not
// evenly spaced, the axis is "entry" instead of "t".
MUST_CHECK Status reader_show_time(Reader *reader, Error *error);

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
