#include "sim/records.h"

#include "base/numbers.h"

int64_t records_steps_to_next(const Records *records) {
    int64_t steps = INT64_MAX, step = engine_now(records->engine).step;
    for (int i = 0; i < records->program->record_count; i++)
        steps = least(steps, record_steps_to_next(&records->program->records[i], step));
    return steps;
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
    return STATUS_OK;
}

Status records_take(const Records *records, Error *error) {
    for (int i = 0; i < records->program->record_count; i++) {
        if (!record_is_due(&records->program->records[i], &records->program->schedule,
                           engine_now(records->engine)))
            continue;
        while (!engine_can_extract(records->engine, i))
            TRY(hand_over_oldest(records, true, &(bool){false}, error));
        TRY(engine_extract(records->engine, i, error));
    }
    return records_collect(records, error);
}

Status records_collect(const Records *records, Error *error) {
    return hand_over(records, false, error);
}

Status records_finish(const Records *records, Error *error) {
    return hand_over(records, true, error);
}
