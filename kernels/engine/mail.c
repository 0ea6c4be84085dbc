// Sets up the memory that halos travel through, and the routes to the neighbours.
#include "base/ranks.h"
#include "kernels/engine/state.h"

enum { SLOT_ALIGNMENT = 256 };

// What a rank tells a neighbour, so that its device can write to this one's inbox.
typedef struct {
    int64_t host, is_shared;
    size_t offset;
    MailKey key;
} Invitation;

// Returns the bytes of all slots, which hold any exchange of the plan.
static size_t lay_out_routes(const Engine *engine, Route routes[DIRECTIONS]) {
    const Partition *partition = &engine->partition;
    HaloGrowth deepest = {0};
    for (int axis = 0; axis < AXES; axis++)
        deepest.wanted.low[axis] = -(deepest.wanted.high[axis] = (int)engine->plan.halo[axis]);
    size_t bytes = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        int rank =
            partition->idle ? NO_RANK : partition_neighbour(partition, partition->rank, direction);
        Box box = partition_halo(&partition->owned, &deepest, direction, HALO_RECEIVED);
        int64_t cells = rank == NO_RANK ? 0 : box_cells(&box) * engine->plan.halo_fields;
        size_t room = (size_t)round_up(cells * (int64_t)type_size(engine->program->precision),
                                       SLOT_ALIGNMENT);
        routes[direction] = (Route){.rank = room ? rank : NO_RANK, .start = bytes, .room = room};
        bytes += room;
    }
    return bytes;
}

static size_t count_inboxes(const Engine *engine) {
    return engine->backend->share_mail ? 2 : 1;
}

double mail_bytes(const Engine *engine) {
    Route routes[DIRECTIONS];
    return (double)lay_out_routes(engine, routes) * (double)(1 + count_inboxes(engine));
}

// Sends each neighbour its item of `sent`, and waits for its own. Both are by direction.
static void swap_with_neighbours(Engine *engine, const void *sent, void *received, size_t size) {
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        int rank = engine->halos.routes[direction].rank;
        if (rank == NO_RANK)
            continue;
        ON_RANKS(engine, ranks_receive, rank, direction_opposite(direction),
                 (char *)received + (size_t)direction * size, size);
        ON_RANKS(engine, ranks_send, rank, direction, (const char *)sent + (size_t)direction * size,
                 size);
    }
    engine_note(engine, ranks_wait(&engine->later_failure));
}

// Two ranks are linked if each can write to the other's inbox.
static void link_neighbours(Engine *engine) {
    Halos *halos = &engine->halos;
    Invitation mine = {.host = ranks_host()}, sent[DIRECTIONS], received[DIRECTIONS] = {{0}};
    mine.is_shared = engine_works(engine) &&
                     engine->backend->share_mail(engine->device, halos->inbox, &mine.key);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        sent[direction] = mine;
        sent[direction].offset = 2 * halos->routes[direction].start;
    }
    swap_with_neighbours(engine, sent, received, sizeof mine);
    char *inboxes[DIRECTIONS] = {0};
    bool opened[DIRECTIONS], was_opened[DIRECTIONS] = {0};
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const Invitation *theirs = &received[direction];
        if (mine.is_shared && theirs->is_shared && theirs->host == mine.host)
            inboxes[direction] = engine->backend->open_mail(engine->device, &theirs->key);
        opened[direction] = inboxes[direction] != NULL;
    }
    swap_with_neighbours(engine, opened, was_opened, sizeof *opened);
    for (int direction = 0; direction < DIRECTIONS; direction++)
        if (opened[direction] && was_opened[direction])
            halos->routes[direction].link = inboxes[direction] + received[direction].offset;
}

void mail_open(Engine *engine) {
    Halos *halos = &engine->halos;
    size_t bytes = lay_out_routes(engine, halos->routes), fields = (size_t)engine->plan.halo_fields;
    if (bytes == 0)
        return;
    halos->refreshes = arena_new(&engine->arena, fields, sizeof(Refresh));
    halos->parcels = arena_new(&engine->arena, fields * DIRECTIONS, sizeof(Parcel));
    halos->inbox_count = count_inboxes(engine);
    ON_DEVICE(engine, allocate_mail, bytes, &halos->outbox);
    ON_DEVICE(engine, allocate_mail, halos->inbox_count * bytes, &halos->inbox);
    if (engine->backend->share_mail)
        link_neighbours(engine);
    bool uses_mpi = false, host_memory = engine->device_facts.host_memory;
    for (const Route *route = halos->routes; route < halos->routes + DIRECTIONS; route++)
        uses_mpi |= route->rank != NO_RANK && !route->link;
    if (uses_mpi && !host_memory && !ranks_take_gpu_memory())
        ON_DEVICE(engine, allocate_host, 2 * bytes, &halos->staging);
    // A link has delivered once it has packed. And within one host, a CPU's messages are copied by
    // the very cores that would compute meanwhile.
    halos->overlap |= host_memory ? ranks_local_count() < ranks_count() : uses_mpi;
}
