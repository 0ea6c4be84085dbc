// When a record has entries, and what one holds.
#ifndef CUSIM_MODEL_RECORD_H
#define CUSIM_MODEL_RECORD_H

#include "model/program.h"

// A rank's part of one entry.
typedef struct {
    int record;
    Instant at;
    Box box;           // within record_box; may be empty
    const void *cells; // for each value in turn: those of the box, x fastest, of Record.type
} RecordEntry;

// NULL unless it is taken at points.
const PointSet *record_points(const Program *program, const Record *record);

// All items of one value in an entry. It is flat along the axes that the record does not keep.
Box record_box(const Record *record);

// Of a whole entry.
double record_entry_bytes(const Record *record);

bool record_is_due(const Record *record, const Schedule *schedule, Instant now);

// INT64_MAX unless its cadence counts steps.
int64_t record_steps_to_next(const Record *record, int64_t step);

// The most entries that a run has after `now`, whose step is -1 before the first.
int64_t record_entries_after(const Record *record, const Schedule *schedule, Instant now);

#endif
