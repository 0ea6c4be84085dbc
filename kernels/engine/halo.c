// Refreshes halos from the neighbouring ranks, when a launch is about to read stale ones.
//
// The device packs what all fields send in one direction into one message, and unpacks what
// arrives. Edges and corners go straight to their ranks, so an exchange is a single round.
#include "base/ranks.h"
#include "kernels/engine/state.h"

double halo_mail_bytes(const Engine *engine) {
    Box held = partition_held(&engine->partition, engine->plan.halo);
    return (double)(box_cells(&held) - box_cells(&engine->partition.owned)) *
           (double)type_size(engine->program->precision) * engine->plan.halo_fields;
}

void halo_open(Engine *engine) {
    Halos *halos = &engine->halos;
    const Partition *partition = &engine->partition;
    size_t bytes = (size_t)halo_mail_bytes(engine), fields = (size_t)engine->plan.halo_fields;
    if (partition->idle || bytes == 0)
        return;
    bool host_memory = engine->device_facts.host_memory;
    halos->staged = !host_memory && !ranks_take_gpu_memory();
    // Within one host, messages are copied by the very cores that would compute meanwhile.
    halos->overlap |= !host_memory || ranks_local_count() < ranks_count();
    halos->refreshes = arena_new(&engine->arena, fields, sizeof(Refresh));
    for (int direction = 0; direction < DIRECTIONS; direction++)
        halos->neighbours[direction] = partition_neighbour(partition, partition->rank, direction);
    for (Mail *mail = halos->mail; mail < halos->mail + COUNT_OF(halos->mail); mail++) {
        mail->parcels = arena_new(&engine->arena, fields * DIRECTIONS, sizeof(Parcel));
        ON_DEVICE(engine, allocate_mail, bytes, &mail->on_device);
        mail->for_mpi = mail->on_device;
        if (halos->staged)
            ON_DEVICE(engine, allocate_host, bytes, &mail->for_mpi);
    }
}

static void list_parcels(Engine *engine, HaloPart part) {
    const Program *program = engine->program;
    Halos *halos = &engine->halos;
    Mail *mail = &halos->mail[part];
    size_t bytes = 0;
    mail->parcel_count = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        for (int i = 0; halos->neighbours[direction] != NO_RANK && i < halos->count; i++) {
            const Refresh *refresh = &halos->refreshes[i];
            int field = engine->plan.shape_fields[refresh->buffer->shape];
            Box box = partition_halo(&engine->partition.owned, &refresh->growth, direction, part);
            box = field_stored_box(program, field, &box);
            if (box_cells(&box) == 0)
                continue;
            mail->parcels[mail->parcel_count++] =
                (Parcel){field, refresh->buffer->cells, box, (char *)mail->on_device + bytes};
            bytes += (size_t)box_cells(&box) * type_size(program->precision);
        }
        mail->starts[direction + 1] = bytes;
    }
}

static size_t message_bytes(const Mail *mail, int direction) {
    return mail->starts[direction + 1] - mail->starts[direction];
}

// A message is tagged with the direction that it leaves in, since several may lead to one rank.
static void post_messages(Engine *engine) {
    const Halos *halos = &engine->halos;
    const Mail *in = &halos->mail[HALO_RECEIVED], *out = &halos->mail[HALO_SENT];
    for (int direction = 0; direction < DIRECTIONS; direction++)
        if (message_bytes(in, direction) > 0)
            ON_RANKS(engine, ranks_receive, halos->neighbours[direction],
                     direction_opposite(direction), (char *)in->for_mpi + in->starts[direction],
                     message_bytes(in, direction));
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        size_t bytes = message_bytes(out, direction);
        char *message = (char *)out->for_mpi + out->starts[direction];
        if (bytes > 0 && halos->staged)
            ON_DEVICE(engine, copy_mail, (char *)out->on_device + out->starts[direction], message,
                      bytes, true);
        if (bytes > 0)
            ON_RANKS(engine, ranks_send, halos->neighbours[direction], direction, message, bytes);
    }
}

// Fields may share a buffer, and its halo must be received once.
static void want_halo(Halos *halos, Buffer *buffer, const Footprint *wanted) {
    if (footprint_holds(&buffer->fresh_halo, wanted))
        return;
    Refresh *refresh = halos->refreshes;
    while (refresh < halos->refreshes + halos->count && refresh->buffer != buffer)
        refresh++;
    if (refresh == halos->refreshes + halos->count)
        halos->refreshes[halos->count++] = (Refresh){buffer, {.fresh = buffer->fresh_halo}};
    footprint_join(&buffer->fresh_halo, wanted);
    refresh->growth.wanted = buffer->fresh_halo;
}

Footprint halo_begin(Engine *engine, const Footprint *wanted) {
    Halos *halos = &engine->halos;
    Footprint rim = {0};
    for (int field = 0; wanted && halos->refreshes && field < engine->program->field_count; field++)
        if (engine->fields[field])
            want_halo(halos, engine->fields[field], &wanted[field]);
    if (halos->count == 0)
        return rim;
    for (int i = 0; i < halos->count; i++)
        footprint_join(&rim, &halos->refreshes[i].growth.wanted);
    list_parcels(engine, HALO_SENT);
    list_parcels(engine, HALO_RECEIVED);
    const Mail *out = &halos->mail[HALO_SENT];
    ON_DEVICE(engine, move_parcels, out->parcels, out->parcel_count, true);
    ON_DEVICE(engine, place_fence, FENCE_HALO);
    if (engine->device_facts.host_memory)
        post_messages(engine); // a host's launch returns only when it is done
    return rim;
}

void halo_finish(Engine *engine) {
    Halos *halos = &engine->halos;
    const Mail *in = &halos->mail[HALO_RECEIVED];
    if (halos->count == 0)
        return;
    if (!engine->device_facts.host_memory) {
        engine_wait(engine, FENCE_HALO); // by then the last exchange is unpacked too
        post_messages(engine);
    }
    engine_note(engine, ranks_wait(&engine->later_failure));
    if (halos->staged && in->starts[DIRECTIONS] > 0)
        ON_DEVICE(engine, copy_mail, in->on_device, in->for_mpi, in->starts[DIRECTIONS], false);
    ON_DEVICE(engine, move_parcels, in->parcels, in->parcel_count, false);
    halos->count = 0;
}
