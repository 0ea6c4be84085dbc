// Brings cells from the host into the fields: data, and saved state.
#include "kernels/engine/packed.h"
#include "kernels/engine/state.h"
#include "model/pieces.h"

#include <stdlib.h>

static Status write_and_wait(Engine *engine, int field, void *buffer, const Box *box,
                             const void *cells, Error *error) {
    bool reached;
    TRY(engine->backend->write(engine->device, field, buffer, box, cells, error));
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

static void take_box(const Grid *grid, const double *whole, const Box *box, double *cells) {
    size_t width = (size_t)box_extent(box, 0);
    for (int64_t z = box->begin[2]; z < box->end[2]; z++)
        for (int64_t y = box->begin[1]; y < box->end[1]; y++, cells += width)
            memcpy(cells, whole + (z * grid->size[1] + y) * grid->size[0] + box->begin[0],
                   width * sizeof *cells);
}

static Status copy_data(Engine *engine, const Stage *stage, void *buffer, Error *error) {
    const Program *program = engine->program;
    Status status = STATUS_OK;
    DataStream *stream = NULL;
    Pieces pieces = pieces_start(&engine->partition.owned, TYPE_F64);
    float *singles = memory_resize(NULL, PIECE_CELLS, sizeof *singles);
    if (!stage->data.values)
        TRY_OR_CLEAN(open_file(program, &stage->data.file, &stream, error));
    while (pieces_next(&pieces)) {
        const double *values = pieces.cells;
        if (stage->data.values)
            take_box(&program->grid, stage->data.values, &pieces.piece, pieces.cells);
        else
            TRY_OR_CLEAN(program->reader->read(stream, &pieces.piece, pieces.cells, error));
        for (int64_t i = 0; program->precision == TYPE_F32 && i < box_cells(&pieces.piece); i++)
            singles[i] = (float)values[i];
        const void *cells = program->precision == TYPE_F32 ? (const void *)singles : values;
        TRY_OR_CLEAN(
            write_and_wait(engine, stage->data.field, buffer, &pieces.piece, cells, error));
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

// A state that does not fit may be sound, and as STATUS_INPUT it would be passed over and lost.
static Status load_packed(Engine *engine, int field, const Box *box, const void *cells,
                          Error *error) {
    const Program *program = engine->program;
    Box stored = field_stored_box(program, field, box);
    void *own = memory_resize(NULL, (size_t)box_cells(&stored), type_size(program->precision));
    Status status = STATUS_OK;
    if (!packed_compress(program, field, box, cells, own))
        status = error_set(error, STATUS_MACHINE, "the saved %s is not 0 outside its spans",
                           program->fields[field].name);
    else if (box_cells(&stored) > 0)
        status = write_and_wait(engine, field, engine->fields[field]->cells, &stored, own, error);
    free(own);
    return status;
}

bool engine_packs(const Engine *engine) {
    bool packs = false;
    for (int field = 0; field < engine->program->field_count; field++)
        packs |= field_is_packed(engine->program, field);
    return packs;
}

bool engine_packs_field(const Engine *engine, int field) {
    return field_is_packed(engine->program, field);
}

Status engine_load(Engine *engine, int field, const Box *box, const void *cells, Error *error) {
    Buffer **slot = &engine->fields[field];
    engine->samples.knows_steady = false;
    multigrid_forget(engine);
    if (!*slot || (*slot)->holders > 1) {
        pool_drop(&engine->pool, slot);
        *slot = pool_take(&engine->pool, engine->plan.shapes[field]);
    }
    (*slot)->fresh_halo = (Footprint){0};
    if (box_cells(box) == 0)
        return STATUS_OK;
    if (field_is_packed(engine->program, field))
        return load_packed(engine, field, box, cells, error);
    return write_and_wait(engine, field, (*slot)->cells, box, cells, error);
}
