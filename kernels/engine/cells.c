// Moves cells between the host and the fields: data, saved state and snapshots.
#include "kernels/engine/state.h"
#include "model/pieces.h"

#include <stdlib.h>

static Status write_and_wait(Engine *engine, void *buffer, const Box *box, const void *cells,
                             Error *error) {
    bool reached;
    TRY(engine->backend->write(engine->device, buffer, box, cells, error));
    TRY(engine->backend->place_fence(engine->device, FENCE_LOAD, error));
    return engine->backend->check_fence(engine->device, FENCE_LOAD, true, &reached, error);
}

static Status open_file(const Program *program, const DataFile *file, DataStream **stream,
                        Error *error) {
    Shape shape;
    TRY(program->reader->open(file, stream, &shape, error));
    if (memcmp(shape.size, program->grid.size, sizeof shape.size) != 0)
        return error_at(error, file->place, "%s changed its shape while the run was starting",
                        file->path);
    return STATUS_OK;
}

static Status copy_data(Engine *engine, const Stage *stage, void *buffer, Error *error) {
    const Program *program = engine->program;
    const int64_t *size = program->grid.size;
    Status status = STATUS_OK;
    DataStream *stream = NULL;
    Pieces pieces = pieces_start(&engine->slab.owned, TYPE_F64);
    float *singles = memory_resize(NULL, PIECE_CELLS, sizeof *singles);
    if (!stage->data.values)
        TRY_OR_CLEAN(open_file(program, &stage->data.file, &stream, error));
    while (pieces_next(&pieces)) {
        const double *values = pieces.cells;
        const int64_t *first = pieces.piece.begin;
        if (stage->data.values) // a slab's pieces are contiguous in the whole grid
            values = stage->data.values + (first[2] * size[1] + first[1]) * size[0] + first[0];
        else
            TRY_OR_CLEAN(program->reader->read(stream, &pieces.piece, pieces.cells, error));
        for (int64_t i = 0; program->precision == TYPE_F32 && i < box_cells(&pieces.piece); i++)
            singles[i] = (float)values[i];
        const void *cells = program->precision == TYPE_F32 ? (const void *)singles : values;
        TRY_OR_CLEAN(write_and_wait(engine, buffer, &pieces.piece, cells, error));
    }
done:
    if (stream)
        program->reader->close(stream);
    free(singles);
    pieces_free(&pieces);
    return status;
}

void data_fill(Engine *engine, const Stage *stage, void *buffer) {
    if (engine_works(engine))
        engine->status = copy_data(engine, stage, buffer, &engine->failure);
}

Status engine_load(Engine *engine, int field, const Box *box, const void *cells, Error *error) {
    Buffer **slot = &engine->fields[field];
    if (!*slot || (*slot)->holders > 1) {
        pool_drop(&engine->pool, slot);
        *slot = pool_take(&engine->pool);
    }
    (*slot)->fresh_halo = 0;
    if (box_cells(box) == 0)
        return STATUS_OK;
    return write_and_wait(engine, (*slot)->cells, box, cells, error);
}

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
    for (int field = program->state_count; field < program->field_count - engine->tables.count;
         field++)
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

Status engine_read(Engine *engine, int field, const Box *box, void *cells, Error *error) {
    if (box_cells(box) == 0)
        return STATUS_OK;
    assert(engine->snapshot[field]);
    TRY(engine->backend->read(engine->device, FENCE_SNAPSHOT, engine->snapshot[field]->cells, box,
                              cells, error));
    unify_nans(engine->program->precision, cells, box_cells(box));
    return STATUS_OK;
}
