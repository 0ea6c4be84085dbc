// Shares buffers with other libraries. A loan is one more holder of a buffer, so steps leave its
// cells alone, and the pool gets a spare one in its place.
#include "kernels/engine/state.h"

// Enough for a loop that takes a view while it still holds the last.
enum { MOST_SPARES = 2 };

void engine_enter(Engine *engine) {
    if (engine->backend->enter)
        engine->backend->enter(engine->device);
}

void engine_leave(Engine *engine) {
    if (engine->backend->leave)
        engine->backend->leave(engine->device);
}

void engine_bequeath(Engine *engine) {
    if (engine->backend->bequeath && engine->request.tuner.heritage && engine->status == STATUS_OK)
        engine->backend->bequeath(engine->device);
}

static Status wait_for_all(Engine *engine, Error *error) {
    return engine->backend->wait_for_all ? engine->backend->wait_for_all(engine->device, error)
                                         : STATUS_OK;
}

static Status wait_for_own(Engine *engine, Error *error) {
    bool reached;
    TRY(engine->backend->place_fence(engine->device, FENCE_LOAD, error));
    return engine->backend->check_fence(engine->device, FENCE_LOAD, true, &reached, error);
}

static Strided cells_at(const Engine *engine, void *first, int64_t pitch, int64_t plane) {
    return (Strided){
        first, {1, pitch, plane}, NUMBER_FLOAT, (int)type_size(engine->program->precision)};
}

static Strided owned_cells(const Engine *engine, const Buffer *buffer) {
    const Layout *layout = &engine->layouts[0];
    Strided cells = cells_at(engine, buffer->cells, layout->pitch, layout->plane);
    for (int axis = 0; axis < AXES; axis++)
        cells.first =
            (char *)cells.first + (engine->facts.owned.begin[axis] - layout->held.begin[axis]) *
                                      cells.stride[axis] * cells.bytes;
    return cells;
}

static Status copy_on_device(Engine *engine, Strided from, Strided to, Error *error) {
    const Box *owned = &engine->facts.owned;
    const StridedCopy copy = {
        from, to, {box_extent(owned, 0), box_extent(owned, 1), box_extent(owned, 2)}};
    return engine->backend->copy_strided(engine->device, &copy, error);
}

static Status add_spare(Engine *engine, Error *error) {
    void *cells;
    Layout layout;
    TRY(engine->backend->allocate(engine->device, PLAIN_FIELD, &engine->layouts[0].held, 1, &cells,
                                  &layout, error));
    Buffer *buffer = engine->bare ? engine->bare : arena_new(&engine->arena, 1, sizeof *buffer);
    engine->bare = buffer->next_free;
    *buffer = (Buffer){.cells = cells, .holders = 1};
    pool_drop(&engine->pool, &buffer);
    engine->spare_count++;
    return STATUS_OK;
}

static Status free_buffer(Engine *engine, int shape, Error *error) {
    Buffer *buffer = pool_take(&engine->pool, shape);
    buffer->next_free = engine->bare;
    engine->bare = buffer;
    return engine->backend->release(engine->device, &buffer->cells, 1, error);
}

static bool is_dense(const Strided *cells, const Strided *dense, const Box *box) {
    for (int axis = 0; axis < AXES; axis++)
        if (box_extent(box, axis) > 1 && cells->stride[axis] != dense->stride[axis])
            return false;
    return true;
}

static Status lend_alone(Engine *engine, int field, bool compact, Loan *loan, Error *error) {
    const Box *owned = &engine->facts.owned;
    if (box_cells(owned) == 0)
        return STATUS_OK;
    if (engine->spare_count == 0)
        TRY(add_spare(engine, error));
    engine->spare_count--;
    Buffer *own = engine->fields[field];
    Strided cells = owned_cells(engine, own);
    Strided dense = cells_at(engine, cells.first, box_extent(owned, 0),
                             box_extent(owned, 0) * box_extent(owned, 1));
    bool copies = compact && !is_dense(&cells, &dense, owned);
    loan->buffer = copies ? pool_take(&engine->pool, 0) : pool_hold(own);
    dense.first = copies ? loan->buffer->cells : cells.first;
    loan->cells = compact ? dense : cells;
    if (copies)
        TRY(engine->device_facts.host_memory
                ? engine->backend->read(engine->device, FENCE_LOAD, field, own->cells, owned,
                                        dense.first, error)
                : copy_on_device(engine, cells, dense, error));
    return wait_for_own(engine, error);
}

Status engine_lend(Engine *engine, int field, bool compact, Loan *loan, Error *error) {
    assert(!field_is_packed(engine->program, field));
    *loan = (Loan){0};
    TRY(engine_settle(engine, error));
    Status status = ranks_agree(lend_alone(engine, field, compact, loan, error), error);
    if (status != STATUS_OK) {
        engine->spare_count += loan->buffer != NULL;
        pool_drop(&engine->pool, &loan->buffer);
    }
    return status;
}

// A borrower lets go as soon as it has submitted its last work, which may not have begun.
Status engine_take_back(Engine *engine, Loan *loan, Error *error) {
    if (!loan->buffer)
        return STATUS_OK;
    TRY(wait_for_all(engine, error));
    pool_drop(&engine->pool, &loan->buffer);
    bool frees = engine->spare_count >= MOST_SPARES && engine->backend->release &&
                 engine->pool.first_free[0];
    engine->spare_count += !frees;
    return frees ? free_buffer(engine, 0, error) : STATUS_OK;
}

void engine_shed(Engine *engine) {
    Error ignored; // what is not freed now goes with the engine
    if (!engine->backend->release || box_cells(&engine->facts.owned) == 0 ||
        wait_for_own(engine, &ignored) != STATUS_OK)
        return;
    for (int field = 0; field < engine->program->field_count; field++)
        pool_drop(&engine->pool, &engine->fields[field]);
    for (int shape = 0; shape < engine->plan.shape_count; shape++)
        while (engine->pool.first_free[shape] && free_buffer(engine, shape, &ignored) == STATUS_OK)
            continue;
}

static Status load_alone(Engine *engine, int field, const Strided *cells, Error *error) {
    TRY(engine_load(engine, field, &(Box){.end = {0}}, NULL,
                    error)); // gives it a buffer of its own
    if (box_cells(&engine->facts.owned) == 0)
        return STATUS_OK;
    TRY(wait_for_all(engine, error));
    TRY(copy_on_device(engine, *cells, owned_cells(engine, engine->fields[field]), error));
    return wait_for_own(engine, error);
}

// After a failure the field's cells are unknown, so the engine is of no more use.
Status engine_load_strided(Engine *engine, int field, const Strided *cells, Error *error) {
    assert(!field_is_packed(engine->program, field));
    if (engine->status == STATUS_OK)
        engine->status = load_alone(engine, field, cells, &engine->failure);
    return engine_settle(engine, error);
}
