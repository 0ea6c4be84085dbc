#include "io/result/entries.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

static void grow(EntryList *list, const Record *record) {
    size_t bytes = entries_value_bytes(list, record), old = (size_t)list->room * bytes;
    list->room = greatest(1, 2 * list->room);
    list->steps = memory_resize(list->steps, (size_t)list->room, sizeof *list->steps);
    list->times = memory_resize(list->times, (size_t)list->room, sizeof *list->times);
    list->cells = memory_resize(list->cells, (size_t)(list->room * record->value_count), bytes);
    for (int value = record->value_count - 1; value > 0; value--)
        memmove(entries_cells(list, record, value, 0), list->cells + (size_t)value * old, old);
}

void entries_add(EntryList *list, const Record *record, const RecordEntry *entry) {
    list->box = entry->box;
    if (list->count == list->room)
        grow(list, record);
    size_t bytes = entries_value_bytes(list, record);
    for (int value = 0; bytes > 0 && value < record->value_count; value++)
        memcpy(entries_cells(list, record, value, list->count),
               (const char *)entry->cells + (size_t)value * bytes, bytes);
    list->steps[list->count] = entry->at.step;
    list->times[list->count++] = entry->at.time;
}

void entries_free(EntryList *list) {
    free(list->steps);
    free(list->times);
    free(list->cells);
    *list = (EntryList){0};
}
