// Entries of records in flight. The device fills a ring of slots in host memory for each record.
#include "kernels/extract.h"
#include "base/numbers.h"
#include "kernels/engine/state.h"
#include "model/pieces.h"

#include <stdlib.h>

// Of a ring. That is enough slots to keep a device busy, and is quickly pinned.
static const double ring_bytes = 8 << 20;

static Box own_part(const Engine *engine, const Record *record) {
    return lattice_within(&record->lattice, &engine->facts.owned);
}

// Whether this rank has some cells of its means, but not all.
static bool shares_means(const Engine *engine, const Record *record) {
    Box part = own_part(engine, record);
    bool shares = false;
    for (int axis = 0; box_cells(&part) > 0 && axis < AXES; axis++)
        shares |=
            record->lattice.averaged[axis] && box_extent(&part, axis) < record->lattice.count[axis];
    return shares;
}

// Of the ranks that share a mean, the one with its first cell gives it out.
static Box entry_box(const Engine *engine, const Record *record) {
    Box part = own_part(engine, record);
    for (int axis = 0; axis < AXES; axis++)
        if (record->lattice.averaged[axis] && part.begin[axis] > 0)
            return (Box){.end = {0}};
    return lattice_collapse(&record->lattice, part);
}

static size_t slot_bytes(const Engine *engine, const Record *record, bool subtotals) {
    Box kept = lattice_collapse(&record->lattice, own_part(engine, record));
    return (size_t)box_cells(&kept) * (size_t)record->value_count *
           extract_item_bytes(&record->lattice, engine->program->precision, subtotals);
}

double extracts_bytes(const Engine *engine) {
    double bytes = 0;
    for (int i = 0; engine->device_facts.host_memory && i < engine->program->record_count; i++) {
        const Record *record = &engine->program->records[i];
        if (record->sampling == ON_LATTICE)
            bytes += (double)slot_bytes(engine, record, shares_means(engine, record));
    }
    return bytes;
}

static void open_ring(Engine *engine, const Record *record, Ring *ring) {
    uint64_t shared = shares_means(engine, record);
    ON_RANKS(engine, ranks_maximum, &shared, 1);
    *ring = (Ring){.slot_bytes = slot_bytes(engine, record, shared),
                   .slot_count = 1,
                   .holds_subtotals = shared};
    if (ranks_count() == 1 && !engine->device_facts.host_memory)
        ring->slot_count = (int)fmin(fmax(ring_bytes / (double)ring->slot_bytes,
                                          (double)ring->slot_bytes > 8 * ring_bytes ? 1 : 2),
                                     EXTRACTS_IN_FLIGHT);
    void *slots = NULL;
    ON_DEVICE(engine, allocate_host, (size_t)ring->slot_count * ring->slot_bytes, &slots);
    ring->slots = slots;
    Box box = entry_box(engine, record);
    if (shared)
        ring->means = arena_new(&engine->arena, (size_t)(box_cells(&box) * record->value_count),
                                sizeof(double));
}

void extracts_open(Engine *engine) {
    const Program *program = engine->program;
    engine->extracts.rings = arena_new(&engine->arena, (size_t)program->record_count, sizeof(Ring));
    for (int i = 0; i < program->record_count; i++)
        if (program->records[i].sampling == ON_LATTICE)
            open_ring(engine, &program->records[i], &engine->extracts.rings[i]);
}

void extracts_reset(Engine *engine) {
    engine->extracts.count = 0;
    for (int i = 0; i < engine->program->record_count; i++)
        engine->extracts.rings[i].in_flight = 0;
}

bool engine_can_extract(const Engine *engine, int record) {
    const Ring *ring = &engine->extracts.rings[record];
    return engine->extracts.count < EXTRACTS_IN_FLIGHT && ring->in_flight < ring->slot_count;
}

Status engine_extract(Engine *engine, int record, Error *error) {
    Extracts *extracts = &engine->extracts;
    Ring *ring = &extracts->rings[record];
    assert(engine_can_extract(engine, record));
    int place = (extracts->oldest + extracts->count++) % EXTRACTS_IN_FLIGHT;
    ring->newest = (ring->newest + 1) % ring->slot_count;
    ring->in_flight++;
    extracts->target = ring->slots ? ring->slots + (size_t)ring->newest * ring->slot_bytes : NULL;
    extracts->wants_subtotals = ring->holds_subtotals;
    extracts->queue[place] =
        (RecordEntry){record, engine_now(engine),
                      entry_box(engine, &engine->program->records[record]), extracts->target};
    ON_DEVICE(engine, enter_phase, PHASE_REDUCE);
    run_routine(engine, ROUTINE_RECORDS + record);
    ON_DEVICE(engine, place_fence, FENCE_EXTRACTS + place);
    ON_DEVICE(engine, enter_phase, PHASE_IDLE);
    return engine_settle(engine, error);
}

// The number of a cell of `piece` among those of another box, or -1 if it is not one of them.
static int64_t find_in(const Box *box, const Box *piece, int64_t number) {
    int64_t found = 0, pitch = 1;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t index = piece->begin[axis] + number % box_extent(piece, axis);
        if (index < box->begin[axis] || index >= box->end[axis])
            return -1;
        found += (index - box->begin[axis]) * pitch;
        pitch *= box_extent(box, axis);
        number /= box_extent(piece, axis);
    }
    return found;
}

// The ranks agree on the place of each mean's limbs, and then add those.
static void combine_piece(Engine *engine, const RecordEntry *entry, int value, const Box *piece,
                          uint64_t *places) {
    const Record *record = &engine->program->records[entry->record];
    Box own = lattice_collapse(&record->lattice, own_part(engine, record));
    int count = (int)box_cells(piece);
    Subtotal *totals = memory_new((size_t)count, sizeof *totals);
    for (int i = 0; i < count; i++) {
        int64_t item = engine_works(engine) ? find_in(&own, piece, i) : -1;
        if (item >= 0)
            totals[i] = ((const Subtotal *)entry->cells)[value * box_cells(&own) + item];
        places[i] = (uint64_t)totals[i].place;
    }
    ON_RANKS(engine, ranks_maximum, places, count);
    for (int i = 0; i < count; i++)
        subtotal_raise(&totals[i], (int64_t)places[i]);
    ON_RANKS(engine, ranks_add, (uint64_t *)totals, count * (1 + MEAN_LIMBS));
    double *means = engine->extracts.rings[entry->record].means + value * box_cells(&entry->box);
    for (int i = 0; i < count; i++) {
        int64_t item = find_in(&entry->box, piece, i);
        totals[i].place = (int64_t)places[i];
        if (item >= 0)
            means[item] = subtotal_mean(totals[i], (double)lattice_terms(&record->lattice));
    }
    free(totals);
}

static void combine_means(Engine *engine, RecordEntry *entry) {
    const Record *record = &engine->program->records[entry->record];
    Box whole = record_box(record);
    Pieces pieces = pieces_start(&whole, TYPE_INT);
    while (pieces_next(&pieces))
        for (int value = 0; value < record->value_count; value++)
            combine_piece(engine, entry, value, &pieces.piece, pieces.cells);
    pieces_free(&pieces);
    entry->cells = engine->extracts.rings[entry->record].means;
}

Status engine_collect_extract(Engine *engine, bool wait, const RecordEntry **entry, Error *error) {
    Extracts *extracts = &engine->extracts;
    *entry = NULL;
    if (extracts->count == 0)
        return STATUS_OK;
    bool ready = true;
    ON_DEVICE(engine, check_fence, FENCE_EXTRACTS + extracts->oldest, wait || ranks_count() > 1,
              &ready);
    if (ready || ranks_count() > 1) {
        RecordEntry *oldest = &extracts->queue[extracts->oldest];
        extracts->oldest = (extracts->oldest + 1) % EXTRACTS_IN_FLIGHT;
        extracts->count--;
        extracts->rings[oldest->record].in_flight--;
        if (extracts->rings[oldest->record].holds_subtotals)
            combine_means(engine, oldest);
        *entry = oldest;
    }
    return engine_settle(engine, error);
}
