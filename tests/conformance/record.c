#include "tests/conformance/record.h"

#include "base/numbers.h"
#include "base/ranks.h"
#include "kernels/partial.h"

#include <inttypes.h>
#include <stdlib.h>

static size_t field_bytes(const Program *program, const Recording *record) {
    return (size_t)box_cells(&record->box) * type_size(program->precision);
}

static Status read_frame(const Program *program, Engine *engine, const Recording *record,
                         Entry *entry, Error *error) {
    size_t bytes = field_bytes(program, record);
    entry->cells = memory_new((size_t)program->output_count, bytes);
    Status status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < program->output_count; i++)
        status =
            engine_read(engine, program->outputs[i], &record->box, entry->cells + i * bytes, error);
    engine_release(engine);
    return ranks_agree(status, error);
}

static const Record *first_record(const Program *program) {
    bool has_one = program->record_count > 0 && program->records->sampling == ON_LATTICE;
    return has_one ? program->records : NULL;
}

static size_t value_bytes(const Program *program, const Recording *record) {
    return (size_t)box_cells(&record->taken_box) * type_size(first_record(program)->type);
}

static Status take_record(const Program *program, Engine *engine, Recording *record, Entry *entry,
                          Error *error) {
    const RecordEntry *taken;
    TRY(engine_extract(engine, 0, error));
    TRY(engine_collect_extract(engine, true, &taken, error));
    record->taken_box = taken->box;
    size_t bytes = (size_t)first_record(program)->value_count * value_bytes(program, record);
    entry->taken = memory_new(1, bytes);
    if (bytes > 0)
        memcpy(entry->taken, taken->cells, bytes);
    return STATUS_OK;
}

// Collects the samples of entries from `*collected` on.
static Status collect(const Program *program, Engine *engine, Recording *record, int *collected,
                      Error *error) {
    for (; *collected < record->count; ++*collected) {
        const Sample *sample;
        TRY(engine_collect(engine, true, &sample, error));
        Entry *entry = &record->entries[*collected];
        if (!sample || sample->step != entry->step)
            return error_set(error, STATUS_NUMBERS, "a sample is missing or out of order");
        entry->series = memory_new((size_t)program->series_count, sizeof(double));
        memcpy(entry->series, sample->series, (size_t)program->series_count * sizeof(double));
        for (int i = 0; i < program->expectation_count; i++)
            if (entry->step == program->schedule.steps && !sample->expectation_holds[i])
                return error_set(error, STATUS_NUMBERS, "expected %s",
                                 program->expectations[i].text);
    }
    return STATUS_OK;
}

static Status collect_points(const Program *program, Engine *engine, bool all, Recording *record,
                             Error *error) {
    for (int i = 0; i < program->sampling_count; i++) {
        const Sampling *sampling = &program->samplings[i];
        size_t count = (size_t)(sampling->count * program->points[sampling->set].count);
        Entries entries;
        TRY(engine_collect_entries(engine, i, all, &entries, error));
        for (int64_t n = 0; n < entries.count; n++) {
            const double when[] = {(double)entries.instants[n].step, entries.instants[n].time};
            text_append(&record->at_points[i], (const char *)when, sizeof when);
            text_append(&record->at_points[i], (const char *)(entries.values + (size_t)n * count),
                        count * sizeof(double));
        }
    }
    return STATUS_OK;
}

// Leaves samples in flight, and reads each frame as late as the engine allows.
static Status drive(const Program *program, Engine *engine, Recording *record, Error *error) {
    const Schedule *schedule = &program->schedule;
    bool overlap = engine_facts(engine)->overlap_frames;
    int collected = 0;
    TRY(engine_start(engine, error));
    for (int64_t steps = 1; steps > 0;) {
        int64_t step = engine_now(engine).step;
        steps = schedule_has_ended(schedule, engine_now(engine))
                    ? 0
                    : least(cadence_steps_to_next(schedule->samples, step), schedule->steps - step);
        Entry *entry = APPEND(record->entries, record->count);
        entry->step = step;
        TRY(engine_sample(engine, error));
        if (first_record(program))
            TRY(take_record(program, engine, record, entry, error));
        TRY(engine_snapshot(engine, SNAPSHOT_FRAME, error));
        if (!overlap)
            TRY(read_frame(program, engine, record, entry, error));
        TRY(engine_advance(engine, steps, error));
        TRY(collect_points(program, engine, steps == 0, record, error));
        if (overlap)
            TRY(read_frame(program, engine, record, entry, error));
        if (steps == 0 || program->sample_reads_previous || record->count - collected == 8)
            TRY(collect(program, engine, record, &collected, error));
    }
    return STATUS_OK;
}

Status record_run(const Program *program, const EngineOptions *options, Recording *record,
                  Error *error) {
    Engine *engine;
    TRY(engine_open(program, options, NULL, &engine, error));
    record->box = engine_facts(engine)->owned;
    record->at_points = memory_new((size_t)program->sampling_count, sizeof(Text));
    record->sampling_count = program->sampling_count;
    record->depth = engine_facts(engine)->depth;
    record->candidate_count = engine_facts(engine)->candidate_count;
    engine_describe(engine, &record->plan);
    Status status = drive(program, engine, record, error);
    engine_close(engine);
    return status;
}

static double value_at(Type type, const char *cells, int64_t index) {
    return type == TYPE_F32 ? ((const float *)cells)[index] : ((const double *)cells)[index];
}

static bool agrees(double expected, double got) {
    return partial_bits(expected) == partial_bits(got);
}

static Status compare_field(Type type, const int64_t size[AXES], const char *expected,
                            const char *got, const Box *box, Error *error) {
    const int64_t extents[AXES] = {box_extent(box, 0), box_extent(box, 1), box_extent(box, 2)};
    int64_t wrong = 0, example = 0, own_example = 0, low[AXES] = {0}, high[AXES] = {0};
    for (int64_t own = 0, cell[AXES]; own < box_cells(box); own++) {
        cell_locate(extents, own, cell);
        for (int axis = 0; axis < AXES; axis++)
            cell[axis] += box->begin[axis];
        int64_t i = (cell[2] * size[1] + cell[1]) * size[0] + cell[0];
        if (agrees(value_at(type, expected, i), value_at(type, got, own)))
            continue;
        for (int axis = 0; axis < AXES; axis++) {
            low[axis] = wrong ? least(low[axis], cell[axis]) : cell[axis];
            high[axis] = greatest(high[axis], cell[axis]);
        }
        own_example = wrong ? own_example : own;
        example = wrong++ ? example : i;
    }
    if (wrong == 0)
        return STATUS_OK;
    return error_set(error, STATUS_NUMBERS,
                     "%" PRId64 " cells differ, in x %" PRId64 "..%" PRId64 ", y %" PRId64
                     "..%" PRId64 ", z %" PRId64 "..%" PRId64 "; the first, at x %" PRId64
                     ", is %.17g and should be %.17g",
                     wrong, low[0], high[0], low[1], high[1], low[2], high[2], example % size[0],
                     value_at(type, got, own_example), value_at(type, expected, example));
}

static Status compare_taken(const Program *program, const Recording *expected, const Recording *got,
                            int n, Error *error) {
    const Record *first = first_record(program);
    for (int i = 0; first && i < first->value_count; i++)
        if (compare_field(first->type, expected->taken_box.end,
                          expected->entries[n].taken + i * value_bytes(program, expected),
                          got->entries[n].taken + i * value_bytes(program, got), &got->taken_box,
                          error) != STATUS_OK)
            return error_set(error, STATUS_NUMBERS, "%s in the record at step %" PRId64 ": %s",
                             first->values[i].name, got->entries[n].step, error->message);
    return STATUS_OK;
}

static Status compare_points(const Program *program, int number, const Text *expected,
                             const Text *got, Error *error) {
    const Sampling *sampling = &program->samplings[number];
    size_t points = (size_t)program->points[sampling->set].count,
           row = 2 + points * (size_t)sampling->count;
    if (expected->length != got->length)
        return error_set(error, STATUS_NUMBERS, "sampling %d has too few or too many entries",
                         number);
    const double *wanted = (const void *)expected->bytes, *found = (const void *)got->bytes;
    for (size_t i = 0; i < expected->length / sizeof(double); i++)
        if (!agrees(wanted[i], found[i]))
            return error_set(error, STATUS_NUMBERS,
                             "sampling %d at step %.0f: number %d, over %zu points, is %.17g and "
                             "should be %.17g",
                             number, wanted[i / row * row], (int)(i % row) - 2, points, found[i],
                             wanted[i]);
    return STATUS_OK;
}

Status record_compare(const Program *program, const Recording *expected, const Recording *got,
                      Error *error) {
    for (int n = 0; n < expected->count; n++) {
        const Entry *wanted = &expected->entries[n], *entry = &got->entries[n];
        for (int i = 0; i < program->output_count; i++)
            if (compare_field(program->precision, program->grid.size,
                              wanted->cells + i * field_bytes(program, expected),
                              entry->cells + i * field_bytes(program, got), &got->box,
                              error) != STATUS_OK)
                return error_set(error, STATUS_NUMBERS, "%s at step %" PRId64 ": %s",
                                 program->fields[program->outputs[i]].name, entry->step,
                                 error->message);
        TRY(compare_taken(program, expected, got, n, error));
        for (int i = 0; i < program->series_count; i++)
            if (!agrees(wanted->series[i], entry->series[i]))
                return error_set(error, STATUS_NUMBERS,
                                 "series %s at step %" PRId64 " is %.17g and should be %.17g",
                                 program->series[i].name, entry->step, entry->series[i],
                                 wanted->series[i]);
    }
    for (int i = 0; i < program->sampling_count; i++)
        TRY(compare_points(program, i, &expected->at_points[i], &got->at_points[i], error));
    return STATUS_OK;
}

void record_free(Recording *record) {
    for (int i = 0; i < record->count; i++) {
        free(record->entries[i].series);
        free(record->entries[i].cells);
        free(record->entries[i].taken);
    }
    free(record->entries);
    for (int i = 0; i < record->sampling_count; i++)
        text_free(&record->at_points[i]);
    free(record->at_points);
    text_free(&record->plan);
    *record = (Recording){0};
}
