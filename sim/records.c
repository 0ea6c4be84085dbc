#include "sim/records.h"

#include "base/numbers.h"
#include "base/ranks.h"

#include <math.h>

// The engine takes entries at points within its passes, and holds them until they are collected.
static int64_t steps_to_collect(const Records *records, const Record *record) {
    static const double batch_bytes = 8 << 20;
    if (record->cadence.every == 0)
        return INT64_MAX;
    double steps = ceil(batch_bytes / record_entry_bytes(record)) * (double)record->cadence.every;
    return round_up((int64_t)fmin(steps, 0x1p53), engine_facts(records->engine)->depth);
}

int64_t records_steps_to_next(const Records *records) {
    int64_t steps = INT64_MAX, step = engine_now(records->engine).step;
    for (int i = 0; i < records->program->record_count; i++) {
        const Record *record = &records->program->records[i];
        steps = least(steps, record->sampling == ON_LATTICE ? record_steps_to_next(record, step)
                                                            : steps_to_collect(records, record));
    }
    return steps;
}

static Status hand_over_points(const Records *records, int number, bool wait, Error *error) {
    const Record *record = &records->program->records[number];
    Box box = record_box(record);
    Entries entries;
    TRY(engine_collect_entries(records->engine, record->sampling, wait, &entries, error));
    for (int64_t i = 0; i < entries.count; i++) {
        RecordEntry entry = {number, entries.instants[i],
                             ranks_self() == 0 ? box : (Box){.end = {0}},
                             entries.values + i * record->value_count * box_cells(&box)};
        TRY(records->sink(records->context, &entry, error));
    }
    return STATUS_OK;
}

static Status hand_over_oldest(const Records *records, bool wait, bool *found, Error *error) {
    const RecordEntry *entry;
    TRY(engine_collect_extract(records->engine, wait, &entry, error));
    *found = entry != NULL;
    return entry ? records->sink(records->context, entry, error) : STATUS_OK;
}

static Status hand_over(const Records *records, bool wait, Error *error) {
    for (bool found = true; found;)
        TRY(hand_over_oldest(records, wait, &found, error));
    for (int i = 0; i < records->program->record_count; i++)
        if (records->program->records[i].sampling != ON_LATTICE)
            TRY(hand_over_points(records, i, wait, error));
    return STATUS_OK;
}

static Status take_entry(const Records *records, int number, Error *error) {
    int sampling = records->program->records[number].sampling;
    if (sampling != ON_LATTICE)
        return engine_take_entry(records->engine, sampling, error);
    while (!engine_can_extract(records->engine, number))
        TRY(hand_over_oldest(records, true, &(bool){false}, error));
    return engine_extract(records->engine, number, error);
}

Status records_take(const Records *records, Error *error) {
    const Program *program = records->program;
    for (int i = 0; i < program->record_count; i++)
        if (record_is_due(&program->records[i], &program->schedule, engine_now(records->engine)))
            TRY(take_entry(records, i, error));
    return records_collect(records, error);
}

Status records_collect(const Records *records, Error *error) {
    return hand_over(records, false, error);
}

Status records_finish(const Records *records, Error *error) {
    return hand_over(records, true, error);
}
