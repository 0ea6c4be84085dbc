// Refreshes halos from the neighbouring ranks, when a launch is about to read stale ones.
//
// The device packs what all fields send in one direction into one message, and unpacks what
// arrives. Edges and corners go straight to their ranks, so an exchange is a single round.
//
// On a link, the device packs straight into the neighbour's inbox, and MPI carries only a token
// once it has. That also tells that the exchange before is unpacked, so its slot is free again.
#include "base/ranks.h"
#include "kernels/engine/state.h"

static char *on_device(const Halos *halos, const Route *route, HaloPart part) {
    size_t turn = halos->turn * route->room;
    if (part == HALO_RECEIVED)
        return (char *)halos->inbox + halos->inbox_count * route->start + turn;
    return route->link ? route->link + turn : (char *)halos->outbox + route->start;
}

static char *for_mpi(const Halos *halos, const Route *route, HaloPart part) {
    if (!halos->staging)
        return on_device(halos, route, part);
    return (char *)halos->staging + 2 * route->start + part * route->room;
}

// Sets the bytes of the messages that go one way, and returns the count of their parcels.
static int list_parcels(Engine *engine, HaloPart part) {
    const Program *program = engine->program;
    Halos *halos = &engine->halos;
    int count = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        Route *route = &halos->routes[direction];
        route->bytes[part] = 0;
        for (int i = 0; route->rank != NO_RANK && i < halos->count; i++) {
            const Refresh *refresh = &halos->refreshes[i];
            int field = engine->plan.shape_fields[refresh->buffer->shape];
            Box box = partition_halo(&engine->partition.owned, &refresh->growth, direction, part);
            box = field_stored_box(program, field, &box);
            if (box_cells(&box) == 0)
                continue;
            halos->parcels[count++] = (Parcel){field, refresh->buffer->cells, box,
                                               on_device(halos, route, part) + route->bytes[part]};
            route->bytes[part] += (size_t)box_cells(&box) * type_size(program->precision);
        }
        assert(route->bytes[part] <= route->room);
    }
    return count;
}

static void stage_message(Engine *engine, const Route *route, HaloPart part) {
    const Halos *halos = &engine->halos;
    if (halos->staging && !route->link && route->bytes[part] > 0)
        ON_DEVICE(engine, copy_mail, on_device(halos, route, part), for_mpi(halos, route, part),
                  route->bytes[part], part == HALO_SENT);
}

// A message is tagged with the direction that it leaves in, since several may lead to one rank.
static void post_messages(Engine *engine) {
    static const char token = 0;
    Halos *halos = &engine->halos;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        Route *route = &halos->routes[direction];
        size_t bytes = route->link ? sizeof token : route->bytes[HALO_RECEIVED];
        if (bytes > 0)
            ON_RANKS(engine, ranks_receive, route->rank, direction_opposite(direction),
                     route->link ? &route->token : for_mpi(halos, route, HALO_RECEIVED), bytes);
    }
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const Route *route = &halos->routes[direction];
        size_t bytes = route->link ? sizeof token : route->bytes[HALO_SENT];
        stage_message(engine, route, HALO_SENT);
        if (bytes > 0)
            ON_RANKS(engine, ranks_send, route->rank, direction,
                     route->link ? &token : for_mpi(halos, route, HALO_SENT), bytes);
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
    if (!wanted || !halos->refreshes)
        return rim;
    for (int field = 0; field < engine->program->field_count; field++)
        if (engine->fields[field])
            want_halo(halos, engine->fields[field], &wanted[field]);
    if (halos->count == 0)
        return rim;
    for (int i = 0; i < halos->count; i++)
        footprint_join(&rim, &halos->refreshes[i].growth.wanted);
    halos->turn = (halos->turn + 1) % halos->inbox_count;
    int count = list_parcels(engine, HALO_SENT);
    ON_DEVICE(engine, move_parcels, halos->parcels, count, true);
    ON_DEVICE(engine, place_fence, FENCE_HALO);
    halos->parcel_count = list_parcels(engine, HALO_RECEIVED);
    if (engine->device_facts.host_memory)
        post_messages(engine); // a host's launch returns only when it is done
    return rim;
}

void halo_finish(Engine *engine) {
    Halos *halos = &engine->halos;
    if (halos->count == 0)
        return;
    if (!engine->device_facts.host_memory) {
        engine_wait(engine, FENCE_HALO); // by then the last exchange is unpacked too
        post_messages(engine);
    }
    engine_note(engine, ranks_wait(&engine->later_failure));
    for (const Route *route = halos->routes; route < halos->routes + DIRECTIONS; route++)
        stage_message(engine, route, HALO_RECEIVED);
    ON_DEVICE(engine, move_parcels, halos->parcels, halos->parcel_count, false);
    halos->count = 0;
}
