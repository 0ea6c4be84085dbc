// A rank's part of consecutive entries of one record, in memory and in the order of a file.
#ifndef CUSIM_IO_RESULT_ENTRIES_H
#define CUSIM_IO_RESULT_ENTRIES_H

#include "model/record.h"

// A zeroed EntryList is empty.
typedef struct {
    Box box; // as in RecordEntry
    int64_t count, room;
    int64_t *steps;
    double *times;
    char *cells; // by value, `room` entries each
} EntryList;

// The bytes of one value in one entry.
static inline size_t entries_value_bytes(const EntryList *list, const Record *record) {
    return (size_t)box_cells(&list->box) * type_size(record->type);
}

// A value's cells in one entry, which those of the later entries follow.
static inline char *entries_cells(const EntryList *list, const Record *record, int value,
                                  int64_t entry) {
    return list->cells + (size_t)(value * list->room + entry) * entries_value_bytes(list, record);
}

// Copies the entry.
void entries_add(EntryList *list, const Record *record, const RecordEntry *entry);
void entries_free(EntryList *list);

#endif
