#include "sim/parking.h"

#include "base/ranks.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static Status read_fields(Parking *parking, const Program *program, Engine *engine, Error *error) {
    size_t bytes = parking->field_bytes * (size_t)program->state_count;
    parking->cells = malloc(bytes + 1);
    if (!parking->cells)
        return error_set(error, STATUS_MACHINE, "cannot allocate %zu MiB for a copy of the state",
                         (bytes >> 20) + 1);
    for (int field = 0; field < program->state_count; field++)
        TRY(engine_read(engine, field, &parking->owned,
                        parking->cells + (size_t)field * parking->field_bytes, error));
    return STATUS_OK;
}

Status parking_fill(Parking *parking, const Program *program, Engine *engine, Error *error) {
    Box owned = engine_facts(engine)->owned;
    *parking = (Parking){.owned = owned,
                         .field_bytes = (size_t)box_cells(&owned) * type_size(program->precision),
                         .scalars = memory_new((size_t)program->saved_count, sizeof(double))};
    Status status;
    TRY_OR_CLEAN(engine_saved_scalars(engine, parking->scalars, error));
    TRY_OR_CLEAN(engine_snapshot(engine, SNAPSHOT_STATE, error));
    status = ranks_agree(read_fields(parking, program, engine, error), error);
done:
    engine_release(engine);
    if (status != STATUS_OK)
        parking_free(parking);
    return status;
}

static Status load_fields(const Parking *parking, const Program *program, Engine *engine,
                          Error *error) {
    assert(memcmp(&parking->owned, &engine_facts(engine)->owned, sizeof(Box)) == 0);
    for (int field = 0; field < program->state_count; field++)
        TRY(engine_load(engine, field, &parking->owned,
                        parking->cells + (size_t)field * parking->field_bytes, error));
    return STATUS_OK;
}

Status parking_load(const Parking *parking, const Program *program, Instant now, Engine *engine,
                    Error *error) {
    TRY(ranks_agree(load_fields(parking, program, engine, error), error));
    engine_resume(engine, now, parking->scalars, NULL);
    return STATUS_OK;
}

void parking_free(Parking *parking) {
    free(parking->cells);
    free(parking->scalars);
    *parking = (Parking){0};
}

// What differs, or NULL.
static const char *find_change(const Program *old, const Program *program) {
    if (old->grid.dimensions != program->grid.dimensions ||
        memcmp(old->grid.size, program->grid.size, sizeof old->grid.size) != 0)
        return "the grid's size";
    if (old->precision != program->precision)
        return "the precision";
    if (schedule_varies(&old->schedule) != schedule_varies(&program->schedule))
        return "whether time.dt varies";
    bool same =
        old->state_count == program->state_count && old->saved_count == program->saved_count;
    for (int i = 0; same && i < old->state_count; i++)
        same = !strcmp(old->fields[i].name, program->fields[i].name);
    for (int i = 0; same && i < old->saved_count; i++)
        same = !strcmp(old->saved[i].name, program->saved[i].name);
    return same ? NULL : "which fields and scalars there are";
}

Status parking_check(const Program *old, const Program *program, Error *error) {
    const char *change = find_change(old, program);
    if (change)
        return error_set(error, STATUS_INPUT,
                         "a simulation keeps its state, so settings cannot change %s: open another",
                         change);
    return STATUS_OK;
}
