#include "model/record.h"

#include "base/numbers.h"

const PointSet *record_points(const Program *program, const Record *record) {
    return record->sampling == ON_LATTICE
               ? NULL
               : &program->points[program->samplings[record->sampling].set];
}

Box record_box(const Record *record) {
    return lattice_collapse(&record->lattice, lattice_box(&record->lattice));
}

double record_entry_bytes(const Record *record) {
    Box box = record_box(record);
    return (double)box_cells(&box) * record->value_count * (double)type_size(record->type);
}

bool record_is_due(const Record *record, const Schedule *schedule, Instant now) {
    return now.step >= record->from && cadence_is_due(schedule, record->cadence, now);
}

int64_t record_steps_to_next(const Record *record, int64_t step) {
    int64_t every = record->cadence.every;
    return every ? round_up(greatest(step + 1, record->from), every) - step : INT64_MAX;
}

int64_t record_entries_after(const Record *record, const Schedule *schedule, Instant now) {
    now.step = greatest(now.step, record->from - 1);
    if (now.step < 0)
        return 1 + cadence_entries_after(schedule, record->cadence, (Instant){0, schedule->start});
    return cadence_entries_after(schedule, record->cadence, now);
}
