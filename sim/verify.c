#include "sim/verify.h"

#include "base/ranks.h"
#include "kernels/partial.h"
#include "sim/caller.h"
#include "sim/cells.h"
#include "sim/records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

Status verifier_open(const Program *program, const Engine *engine, Verifier *verifier,
                     Error *error) {
    *verifier = (Verifier){.program = program};
    EngineOptions options = {.backend = "reference", .device = -1};
    memcpy(options.split, engine_facts(engine)->split, sizeof options.split);
    return engine_open(program, &options, NULL, &verifier->reference, error);
}

void verifier_close(Verifier *verifier) {
    engine_close(verifier->reference);
    *verifier = (Verifier){0};
}

static void hash_entry(const Program *program, const RecordEntry *entry, uint64_t *hashes) {
    const Record *record = &program->records[entry->record];
    size_t bytes = (size_t)(box_cells(&entry->box) * record->value_count) * type_size(record->type);
    hashes[entry->record] += XXH3_64bits_withSeed(entry->cells, bytes, (uint64_t)entry->at.step);
}

void verifier_note_entry(Verifier *verifier, const RecordEntry *entry) {
    if (verifier->reference)
        hash_entry(verifier->program, entry, verifier->hashes[0]);
}

static Status note_reference_entry(void *context, const RecordEntry *entry, Error *error) {
    (void)error;
    Verifier *verifier = context;
    hash_entry(verifier->program, entry, verifier->hashes[1]);
    return STATUS_OK;
}

Status verifier_take_entries(Verifier *verifier, Error *error) {
    if (!verifier->reference)
        return STATUS_OK;
    Records records = {verifier->program, verifier->reference, note_reference_entry, verifier,
                       .is_quiet = true};
    TRY(records_take(&records, error));
    return records_finish(&records, error);
}

static Status compare_records(Verifier *verifier, Error *error) {
    const Program *program = verifier->program;
    for (int i = 0; i < program->record_count && !verifier->record; i++) {
        uint64_t differs = verifier->hashes[0][i] != verifier->hashes[1][i];
        TRY(ranks_maximum(&differs, 1, error));
        verifier->record = differs ? program->records[i].name : NULL;
        verifier->failed |= differs;
    }
    return STATUS_OK;
}

static Status compare_field(Verifier *verifier, Engine *engine, int field, int64_t step,
                            Error *error) {
    const Program *program = verifier->program;
    CellSource values = cells_of_engine(engine), reference = cells_of_engine(verifier->reference);
    Difference found;
    TRY(difference_find(program->precision, field, &values, &reference, &found, error));
    verifier->failed |= found.found;
    if (found.found &&
        (!verifier->worst.found || difference_share(&found) > difference_share(&verifier->worst))) {
        verifier->worst = found;
        verifier->field = field;
        verifier->step = step;
    }
    return STATUS_OK;
}

// A state snapshot has the fields, and a frame's adds the definitions.
static Status compare_snapshots(Verifier *verifier, Engine *engine, SnapshotKind kind, int64_t step,
                                Error *error) {
    const Program *program = verifier->program;
    Status status;
    TRY(engine_snapshot(engine, kind, error));
    TRY_OR_CLEAN(engine_snapshot(verifier->reference, kind, error));
    int count = kind == SNAPSHOT_STATE ? program->state_count : program->output_count;
    for (int i = 0; status == STATUS_OK && i < count; i++)
        if (kind == SNAPSHOT_STATE || program->outputs[i] >= program->state_count)
            status = compare_field(verifier, engine,
                                   kind == SNAPSHOT_STATE ? i : program->outputs[i], step, error);
    engine_release(verifier->reference);
done:
    engine_release(engine);
    return status;
}

static Status compare_scalars(Verifier *verifier, Engine *engine, int64_t step, Error *error) {
    size_t count = (size_t)verifier->program->saved_count;
    double *own = memory_new(2 * count, sizeof *own), *reference = own + count;
    Status status;
    TRY_OR_CLEAN(engine_saved_scalars(engine, own, error));
    TRY_OR_CLEAN(engine_saved_scalars(verifier->reference, reference, error));
    for (size_t i = 0; i < count && !verifier->failed; i++) {
        if (partial_bits(own[i]) == partial_bits(reference[i]))
            continue;
        verifier->failed = true;
        verifier->scalar = verifier->program->saved[i].name;
        verifier->step = step;
        verifier->worst = (Difference){.value = own[i], .reference = reference[i]};
    }
done:
    free(own);
    return status;
}

Status verifier_compare(Verifier *verifier, Engine *engine, int64_t step, Error *error) {
    verifier->frames++;
    TRY(compare_records(verifier, error));
    TRY(compare_snapshots(verifier, engine, SNAPSHOT_STATE, step, error));
    TRY(compare_scalars(verifier, engine, step, error));
    if (verifier->program->frame.count == 0)
        return STATUS_OK;
    return compare_snapshots(verifier, engine, SNAPSHOT_FRAME, step, error);
}

static void describe_worst(const Verifier *verifier, Text *text) {
    const Program *program = verifier->program;
    const Difference *worst = &verifier->worst;
    text_printf(text, "the worst difference is %.3g (%.3g of the largest magnitude), in '%s' at",
                worst->size, difference_share(worst), program->fields[verifier->field].name);
    for (int axis = 0; axis < program->grid.dimensions; axis++)
        text_printf(text, " i%c = %" PRId64 ",", 'x' + axis, worst->cell[axis]);
    int digits = program->precision == TYPE_F32 ? 9 : 17;
    text_printf(text, " step %" PRId64 ": %.*g against the reference's %.*g", verifier->step,
                digits, worst->value, digits, worst->reference);
}

Status verifier_verdict(const Verifier *verifier, Error *error) {
    if (verifier->frames == 0)
        return STATUS_OK;
    Text worst = {0};
    if (verifier->worst.found)
        describe_worst(verifier, &worst);
    else if (verifier->record)
        text_printf(&worst, "the fields agree, but the record '%s' does not", verifier->record);
    else if (verifier->scalar)
        text_printf(&worst, "'%s' at step %" PRId64 " is %.17g against the reference's %.17g",
                    verifier->scalar, verifier->step, verifier->worst.value,
                    verifier->worst.reference);
    else
        text_add(&worst, "the worst difference is 0, and all bits are equal");
    if (verifier->failed)
        error_fill(error, STATUS_NUMBERS, (Place){0}, "--verify failed: %s", text_string(&worst));
    else
        caller_info("verified %" PRId64 " frame%s against the reference back end: %s",
                    verifier->frames, verifier->frames == 1 ? "" : "s", text_string(&worst));
    text_free(&worst);
    return verifier->failed ? STATUS_NUMBERS : STATUS_OK;
}
