// What a result file holds: two tables of columns, and facts about the run.
#ifndef CUSIM_IO_RESULT_LAYOUT_H
#define CUSIM_IO_RESULT_LAYOUT_H

#include "io/result/column.h"
#include "model/program.h"

enum { FORMAT_VERSION = 1, RUN_ID_SIZE = 33, FAILURE_SIZE = 256 };

// A table's columns are its data, then `step`, then its time axis. The length of that axis is the
// number of complete entries.
typedef enum { TABLE_SAMPLES, TABLE_FRAMES, TABLES } Table;
enum { COLUMN_STEP = -2, COLUMN_TIME = -1 }; // from the end

// A number of entries in each table.
typedef struct {
    int64_t of[TABLES];
} Counts;

const char *layout_group(Table table);
int64_t layout_kept_cells(const Program *program, int axis); // after the stride
int layout_column_count(const Program *program, Table table);
// A negative index counts from the end.
Column layout_column(const Program *program, Table table, int index);
double layout_entry_bytes(const Program *program, Table table);
double layout_bytes(const Program *program, const Counts *counts); // with the coordinates

// The most entries that the schedule adds after `step`, which is -1 before the first.
int64_t layout_entries_after(const Program *program, Table table, int64_t step);

// Whether a table starts small and doubles, or has room for the whole run from the start.
bool layout_grows(const Program *program, Table table);

// The room to give a new file's table that has `count` entries, the last at `step`.
int64_t layout_capacity(const Program *program, Table table, int64_t count, int64_t step);

typedef enum { RUN_RUNNING, RUN_FINISHED, RUN_INTERRUPTED, RUN_DIVERGED, RUN_STATUSES } RunStatus;
extern const char *const run_status_names[RUN_STATUSES];

// The `failure` of a result whose cells are not to be trusted.
#define VERIFY_FAILURE "--verify failed"

typedef enum {
    TIMING_COMPILE,
    TIMING_UPDATE,
    TIMING_REDUCE,
    TIMING_OUTPUT,
    TIMING_WALL,
    TIMING_RATE, // cell updates per second; the others are seconds
    TIMINGS
} TimingKind;
extern const char *const timing_names[TIMINGS];

typedef struct {
    double of[TIMINGS];
} Timing;

// Root attributes whose length is free, so that changing one takes a new file.
typedef enum {
    LABEL_VERSION,
    LABEL_TITLE,
    LABEL_CONFIG,
    LABEL_OVERRIDES,
    LABEL_INPUTS,
    LABELS
} Label;
extern const char *const label_names[LABELS];

typedef struct {
    const char *labels[LABELS]; // NULL for empty
    const char *backend, *device;
    const GivenArray *arrays;
    int array_count;
    char run_id[RUN_ID_SIZE]; // ties a checkpoint to its result
} Provenance;

#endif
