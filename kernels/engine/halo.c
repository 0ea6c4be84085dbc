// Refreshes halos from the neighbouring ranks, when a launch is about to read stale ones.
#include "base/numbers.h"
#include "base/ranks.h"
#include "kernels/engine/state.h"

typedef enum { EDGE, HALO } Part; // the owned cells beside a halo, or the halo

static Box part_box(const Slab *slab, int side, Part part, int64_t depth) {
    Box box = slab->owned;
    int axis = slab->axis;
    int64_t border = side ? box.end[axis] : box.begin[axis];
    box.begin[axis] = (side == 1) == (part == HALO) ? border : border - depth;
    box.end[axis] = box.begin[axis] + depth;
    return box;
}

// Elements from one index of the slab axis to the next.
static int64_t slab_stride(const Engine *engine, int shape) {
    const int64_t strides[AXES] = {1, engine->layouts[shape].pitch, engine->layouts[shape].plane};
    return strides[engine->slab.axis];
}

void halo_open(Engine *engine) {
    Halos *halos = &engine->halos;
    const Program *program = engine->program;
    if (engine->slab.count == 1)
        return;
    bool host_memory = engine->device_facts.host_memory;
    uint64_t stride = (uint64_t)slab_stride(engine, 0);
    uint64_t votes[3] = {!host_memory && !ranks_take_gpu_memory(), stride, stride ? ~stride : 0};
    ON_RANKS(engine, ranks_maximum, votes, 3);
    halos->direct = !votes[0] && votes[1] == ~votes[2]; // padding travels too, so it must match
    // Within one host, messages are copied by the very cores that would compute meanwhile.
    halos->overlap = !host_memory || ranks_local_count() < ranks_count();
    halos->refreshes = arena_new(&engine->arena, (size_t)program->field_count, sizeof(Refresh));
    if (halos->direct)
        return;
    Box box = part_box(&engine->slab, 0, HALO, engine->plan.halo);
    halos->staging_bytes = (size_t)box_cells(&box) * type_size(program->precision);
    void *staging = NULL;
    ON_DEVICE(engine, allocate_host, 4 * (size_t)engine->plan.halo_fields * halos->staging_bytes,
              &staging);
    halos->staging = staging;
}

typedef struct {
    int field; // that gives the buffer's shape
    void *buffer;
    Box box; // of stored cells
    char *bytes;
    size_t length;
    int rank; // NO_RANK at a wall, or if no cell of the box is stored
} Message;

// Messages are numbered by refresh, then side.
static Message find_message(const Engine *engine, int number, Part part) {
    const Halos *halos = &engine->halos;
    const Refresh *refresh = &halos->refreshes[number / 2];
    int side = number % 2, axis = engine->slab.axis;
    size_t cell_bytes = type_size(engine->program->precision);
    int shape = refresh->buffer->shape, field = engine->plan.shape_fields[shape];
    Box box = part_box(&engine->slab, side, part, refresh->depth);
    Message message = {.field = field,
                       .buffer = refresh->buffer->cells,
                       .box = field_stored_box(engine->program, field, &box)};
    message.rank = box_cells(&message.box) ? engine->slab.neighbours[side] : NO_RANK;
    if (message.rank == NO_RANK)
        return message;
    if (halos->direct) {
        size_t stride = (size_t)slab_stride(engine, shape) * cell_bytes;
        int64_t index = message.box.begin[axis] - engine->layouts[shape].held.begin[axis];
        message.bytes = (char *)message.buffer + (size_t)index * stride;
        message.length = (size_t)box_extent(&message.box, axis) * stride;
    } else {
        message.bytes = halos->staging + (size_t)(2 * number + part) * halos->staging_bytes;
        message.length = (size_t)box_cells(&message.box) * cell_bytes;
    }
    return message;
}

// A message is tagged with the side that it leaves by, since both sides may face one rank.
static void post_messages(Engine *engine) {
    for (int number = 0; number < 2 * engine->halos.count; number++) {
        Message halo = find_message(engine, number, HALO),
                edge = find_message(engine, number, EDGE);
        if (halo.rank != NO_RANK)
            ON_RANKS(engine, ranks_receive, halo.rank, 1 - number % 2, halo.bytes, halo.length);
        if (edge.rank != NO_RANK)
            ON_RANKS(engine, ranks_send, edge.rank, number % 2, edge.bytes, edge.length);
    }
}

int64_t halo_begin(Engine *engine, const Task *task, int depth) {
    Halos *halos = &engine->halos;
    if (engine->slab.count == 1 || engine->slab.idle)
        return 0;
    int64_t rim = 0;
    for (int field = 0; field < engine->program->field_count; field++) {
        Buffer *buffer = engine->fields[field];
        int64_t wanted = (int64_t)depth * task->reach[field];
        if (!buffer || buffer->fresh_halo >= wanted)
            continue;
        int at = 0; // fields may share a buffer, and its halo must be received once
        while (at < halos->count && halos->refreshes[at].buffer != buffer)
            at++;
        halos->count += at == halos->count;
        halos->refreshes[at] = (Refresh){buffer, wanted};
        buffer->fresh_halo = wanted;
        rim = greatest(rim, wanted);
    }
    if (rim > 0)
        ON_DEVICE(engine, place_fence, FENCE_HALO);
    if (rim > 0 && engine->device_facts.host_memory && halos->direct)
        post_messages(engine); // a host's launch returns only when it is done
    return rim;
}

static void stage_messages(Engine *engine, Part part) {
    for (int number = 0; !engine->halos.direct && number < 2 * engine->halos.count; number++) {
        Message message = find_message(engine, number, part);
        if (message.rank != NO_RANK && part == EDGE)
            ON_DEVICE(engine, read, FENCE_HALO, message.field, message.buffer, &message.box,
                      message.bytes);
        if (message.rank != NO_RANK && part == HALO)
            ON_DEVICE(engine, write, message.field, message.buffer, &message.box, message.bytes);
    }
}

void halo_finish(Engine *engine) {
    Halos *halos = &engine->halos;
    if (halos->count == 0)
        return;
    if (!engine->device_facts.host_memory || !halos->direct) {
        engine_wait(engine, FENCE_HALO); // the last exchange's writes are done with the staging too
        stage_messages(engine, EDGE);
        post_messages(engine);
    }
    engine_note(engine, ranks_wait(&engine->later_failure));
    stage_messages(engine, HALO);
    halos->count = 0;
}
