// The entries of a simulation's records, kept in memory.
#ifndef CUSIM_SIM_JOURNAL_H
#define CUSIM_SIM_JOURNAL_H

#include "model/record.h"
#include "sim/cusim.h"

// A zeroed Journal has no records.
typedef struct {
    struct Track *tracks; // by record
    int track_count;
    Arena shown; // what journal_show has pointed to
} Journal;

// Takes on the records of a program. One keeps its entries if it still holds the same items.
void journal_follow(Journal *journal, const Program *program);

// Drops all entries.
void journal_clear(Journal *journal);

// An EntrySink. It passes over a step that the record has already.
MUST_CHECK Status journal_add(void *journal, const RecordEntry *entry, Error *error);

// Valid until the next call of any of these.
MUST_CHECK Status journal_show(Journal *journal, const Program *program, const char *name,
                               cusim_record *record, Error *error);

void journal_free(Journal *journal);

#endif
