// Holds the fields of one step, and copies their cells to the host.
#include "kernels/engine/packed.h"
#include "kernels/engine/state.h"

#include <stdlib.h>

Status engine_snapshot(Engine *engine, SnapshotKind kind, Error *error) {
    const Program *program = engine->program;
    engine_release(engine);
    if (kind == SNAPSHOT_FRAME)
        run_routine(engine, ROUTINE_FRAME);
    int count = kind == SNAPSHOT_FRAME ? program->output_count : program->state_count;
    for (int i = 0; i < count; i++) {
        int field = kind == SNAPSHOT_FRAME ? program->outputs[i] : i;
        if (!engine->snapshot[field])
            engine->snapshot[field] = pool_hold(engine->fields[field]);
    }
    for (int field = program->state_count; field < program->field_count; field++)
        if (!program->fields[field].is_table)
            pool_drop(&engine->pool, &engine->fields[field]);
    ON_DEVICE(engine, place_fence, FENCE_SNAPSHOT);
    return engine_settle(engine, error);
}

void engine_release(Engine *engine) {
    for (int field = 0; field < engine->program->field_count; field++)
        pool_drop(&engine->pool, &engine->snapshot[field]);
}

// Processors differ in the sign and payload of the NaNs that they make.
static void unify_nans(Type type, void *cells, int64_t count) {
    float *singles = cells;
    double *doubles = cells;
    if (type == TYPE_F32) {
        for (int64_t i = 0; i < count; i++)
            if (isnan(singles[i]))
                singles[i] = (float)partial_nan();
    } else {
        for (int64_t i = 0; i < count; i++)
            if (isnan(doubles[i]))
                doubles[i] = partial_nan();
    }
}

static Status read_stored(Engine *engine, int field, const Box *box, void *cells, Error *error) {
    if (box_cells(box) == 0)
        return STATUS_OK;
    assert(engine->snapshot[field]);
    TRY(engine->backend->read(engine->device, FENCE_SNAPSHOT, field, engine->snapshot[field]->cells,
                              box, cells, error));
    unify_nans(engine->program->precision, cells, box_cells(box));
    return STATUS_OK;
}

Status engine_read(Engine *engine, int field, const Box *box, void *cells, Error *error) {
    const Program *program = engine->program;
    if (!field_is_packed(program, field) || box_cells(box) == 0)
        return read_stored(engine, field, box, cells, error);
    Box stored = field_stored_box(program, field, box);
    void *own = memory_resize(NULL, (size_t)box_cells(&stored), type_size(program->precision));
    Status status = read_stored(engine, field, &stored, own, error);
    if (status == STATUS_OK)
        packed_expand(program, field, box, own, cells);
    free(own);
    return status;
}
