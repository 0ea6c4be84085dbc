// Moves cells between the host and the fields: data, saved state and snapshots.
#include "base/numbers.h"
#include "kernels/engine/state.h"

#include <stdlib.h>

enum { PIECE_CELLS = 1 << 18 };

// The piece of `whole` that starts at a cell: whole planes, whole rows, or part of a row.
static Box piece_at(const Box *whole, const int64_t first[AXES]) {
    Box piece;
    int64_t room = PIECE_CELLS;
    for (int axis = 0; axis < AXES; axis++) {
        piece.begin[axis] = first[axis];
        piece.end[axis] = least(whole->end[axis], first[axis] + greatest(1, room));
        room /= box_extent(whole, axis);
    }
    return piece;
}

static bool next_piece(const Box *whole, Box *piece) {
    int64_t first[AXES] = {piece->begin[0], piece->begin[1], piece->begin[2]};
    for (int axis = 0; axis < AXES; axis++) {
        bool more = piece->end[axis] < whole->end[axis];
        first[axis] = more ? piece->end[axis] : whole->begin[axis];
        if (more) {
            *piece = piece_at(whole, first);
            return true;
        }
    }
    return false;
}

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
    const Box *owned = &engine->slab.owned;
    const int64_t *size = program->grid.size;
    Status status = STATUS_OK;
    DataStream *stream = NULL;
    double *from_file = memory_new(PIECE_CELLS, sizeof *from_file);
    float *singles = memory_new(PIECE_CELLS, sizeof *singles);
    if (!stage->data.values)
        TRY_OR_CLEAN(open_file(program, &stage->data.file, &stream, error));
    Box piece = piece_at(owned, owned->begin);
    do {
        const double *values = from_file;
        const int64_t *first = piece.begin;
        if (stage->data.values) // a slab's pieces are contiguous in the whole grid
            values = stage->data.values + (first[2] * size[1] + first[1]) * size[0] + first[0];
        else
            TRY_OR_CLEAN(program->reader->read(stream, &piece, from_file, error));
        for (int64_t i = 0; program->precision == TYPE_F32 && i < box_cells(&piece); i++)
            singles[i] = (float)values[i];
        const void *cells = program->precision == TYPE_F32 ? (const void *)singles : values;
        TRY_OR_CLEAN(write_and_wait(engine, buffer, &piece, cells, error));
    } while (next_piece(owned, &piece));
done:
    if (stream)
        program->reader->close(stream);
    free(singles);
    free(from_file);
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
    for (int field = program->state_count; field < program->field_count; field++)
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
