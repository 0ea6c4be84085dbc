// What a result file holds: tables of columns, and facts about the run.
#ifndef CUSIM_IO_RESULT_LAYOUT_H
#define CUSIM_IO_RESULT_LAYOUT_H

#include "io/result/column.h"
#include "model/record.h"

enum { FORMAT_VERSION = 1, RUN_ID_SIZE = 33, FAILURE_SIZE = 256 };

// A table's columns are its data, then `step`, then its time axis. The length of that axis is the
// number of complete entries. The data of frames are the outputs, then the saved scalars. Record r
// is table TABLE_RECORDS + r.
typedef int Table;
enum { TABLE_SAMPLES, TABLE_FRAMES, TABLE_RECORDS, MOST_TABLES = TABLE_RECORDS + MOST_RECORDS };
enum { COLUMN_STEP = -2, COLUMN_TIME = -1 }; // from the end

// A number of entries in each table.
typedef struct {
    int64_t of[MOST_TABLES];
} Counts;

static inline int layout_table_count(const Program *program) {
    return TABLE_RECORDS + program->record_count;
}

// NULL for samples and frames.
const Record *layout_record(const Program *program, Table table);
const char *layout_group(const Program *program, Table table);

// The cells that a table's entries are taken from, and whether they keep an axis.
Lattice layout_lattice(const Program *program, Table table);
bool layout_keeps(const Program *program, Table table, int axis);
// A box of an entry on the axes of its columns, which are those that it keeps.
Box layout_column_box(const Program *program, Table table, const Box *box);
int layout_column_count(const Program *program, Table table);
// A negative index counts from the end.
Column layout_column(const Program *program, Table table, int index);
// What a column of frames or of a record is of; NULL for any other.
const Field *layout_field(const Program *program, Table table, int index);
double layout_entry_bytes(const Program *program, Table table);
double layout_bytes(const Program *program, const Counts *counts); // with the coordinates

// The most entries that the schedule adds after `last`, whose step is -1 before the first.
int64_t layout_entries_after(const Program *program, Table table, Instant last);
// Those of a whole run, and whether a run that reaches its end has about that many.
int64_t layout_planned_entries(const Program *program, Table table);
bool layout_is_foreseeable(const Program *program, Table table);

// Whether a table starts small and doubles, or has room for the whole run from the start.
bool layout_grows(const Program *program, Table table);

// The room to give a new file's table that has `count` entries, up to `last`.
int64_t layout_capacity(const Program *program, Table table, int64_t count, Instant last);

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
