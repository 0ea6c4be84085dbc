#include "sim/records.h"

#include "base/numbers.h"
#include "base/ranks.h"
#include "model/overrun.h"
#include "sim/caller.h"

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

static bool holds_nan(const Record *record, const RecordEntry *entry) {
    const float *singles = entry->cells;
    const double *doubles = entry->cells;
    for (int64_t i = 0; i < record->value_count * box_cells(&entry->box); i++)
        if (record->type == TYPE_F32 ? isnan(singles[i]) : isnan(doubles[i]))
            return true;
    return false;
}

// NaN in a record ends no run, so nothing else would name the array.
static Status warn_of_overrun(Records *records, const RecordEntry *entry, Error *error) {
    const Record *record = &records->program->records[entry->record];
    Text words = {0};
    if (!overrun_describe_reader(records->program, READER_RECORDS + entry->record, entry->at,
                                 &words))
        return STATUS_OK;
    uint64_t shows = holds_nan(record, entry);
    Status status = ranks_maximum(&shows, 1, error);
    if (status == STATUS_OK && shows) {
        records->has_warned[entry->record] = true;
        caller_warning("record '%s' holds NaN%s", record->name, text_string(&words));
    }
    text_free(&words);
    return status;
}

static Status deliver(Records *records, const RecordEntry *entry, Error *error) {
    if (!records->is_quiet && !records->has_warned[entry->record])
        TRY(warn_of_overrun(records, entry, error));
    return records->sink(records->context, entry, error);
}

static Status hand_over_points(Records *records, int number, bool wait, Error *error) {
    const Record *record = &records->program->records[number];
    Box box = record_box(record);
    Entries entries;
    TRY(engine_collect_entries(records->engine, record->sampling, wait, &entries, error));
    for (int64_t i = 0; i < entries.count; i++) {
        RecordEntry entry = {number, entries.instants[i],
                             ranks_self() == 0 ? box : (Box){.end = {0}},
                             entries.values + i * record->value_count * box_cells(&box)};
        TRY(deliver(records, &entry, error));
    }
    return STATUS_OK;
}

static Status hand_over_oldest(Records *records, bool wait, bool *found, Error *error) {
    const RecordEntry *entry;
    TRY(engine_collect_extract(records->engine, wait, &entry, error));
    *found = entry != NULL;
    return entry ? deliver(records, entry, error) : STATUS_OK;
}

static Status hand_over(Records *records, bool wait, Error *error) {
    for (bool found = true; found;)
        TRY(hand_over_oldest(records, wait, &found, error));
    for (int i = 0; i < records->program->record_count; i++)
        if (records->program->records[i].sampling != ON_LATTICE)
            TRY(hand_over_points(records, i, wait, error));
    return STATUS_OK;
}

static Status take_entry(Records *records, int number, Error *error) {
    int sampling = records->program->records[number].sampling;
    if (sampling != ON_LATTICE)
        return engine_take_entry(records->engine, sampling, error);
    while (!engine_can_extract(records->engine, number))
        TRY(hand_over_oldest(records, true, &(bool){false}, error));
    return engine_extract(records->engine, number, error);
}

Status records_take(Records *records, Error *error) {
    const Program *program = records->program;
    for (int i = 0; i < program->record_count; i++)
        if (record_is_due(&program->records[i], &program->schedule, engine_now(records->engine)))
            TRY(take_entry(records, i, error));
    return records_collect(records, error);
}

Status records_collect(Records *records, Error *error) {
    return hand_over(records, false, error);
}

Status records_finish(Records *records, Error *error) {
    return hand_over(records, true, error);
}
