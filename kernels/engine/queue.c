// Entries on their way out. Kernels write them to a ring on the device, from which they are fetched
// in batches. Each point is written by the rank that owns its home, and is 0 on the others.
#include "base/numbers.h"
#include "kernels/engine/state.h"

#include <stdlib.h>

// A ring has room for a few calls of engine_advance, so that a GPU need not wait for the host. In
// host memory it should rather stay in the cache.
enum { RING_BYTES = 64 << 20, DEVICE_ROWS = 1024, HOST_ROWS = 32 };

static size_t row_values(const Engine *engine, int sampling) {
    const Sampling *own = &engine->program->samplings[sampling];
    return (size_t)own->count * (size_t)engine->program->points[own->set].count;
}

void queues_fence(Engine *engine) {
    if (engine->program->sampling_count > 0)
        ON_DEVICE(engine, place_fence, FENCE_ENTRIES);
    for (int i = 0; i < engine->program->sampling_count; i++)
        engine->queues[i].fenced = engine->queues[i].taken;
}

// Forgets those that the caller has been given.
static void drop_given(EntryQueue *queue, size_t values) {
    if (queue->given == queue->first)
        return;
    size_t count = (size_t)(queue->given - queue->first);
    memmove(queue->instants, queue->instants + count,
            (size_t)(queue->taken - queue->given) * sizeof(Instant));
    memmove(queue->values, queue->values + count * values,
            (size_t)(queue->fetched - queue->given) * values * sizeof(double));
    queue->first = queue->given;
}

// Moves the fenced entries to the host.
static void fetch_entries(Engine *engine, int sampling) {
    EntryQueue *queue = &engine->queues[sampling];
    size_t values = row_values(engine, sampling);
    drop_given(queue, values);
    if (queue->fenced - queue->first > queue->value_room) {
        queue->value_room = greatest(queue->fenced - queue->first, 3 * queue->value_room / 2);
        queue->values =
            memory_resize(queue->values, (size_t)queue->value_room, values * sizeof(double));
    }
    for (int64_t count; queue->fetched < queue->fenced; queue->fetched += count) {
        int64_t row = queue->fetched % queue->row_count;
        count = least(queue->fenced - queue->fetched, queue->row_count - row);
        double *to = queue->values + (size_t)(queue->fetched - queue->first) * values;
        size_t bytes = (size_t)count * values * sizeof *to;
        ON_DEVICE(engine, fetch, FENCE_ENTRIES, (double *)queue->rows + (size_t)row * values, bytes,
                  to);
        if (!engine_works(engine))
            memset(to, 0, bytes);
    }
}

void queues_open(Engine *engine) {
    const Program *program = engine->program;
    engine->queues = arena_new(&engine->arena, (size_t)program->sampling_count, sizeof(EntryQueue));
    for (int i = 0; i < program->sampling_count; i++) {
        EntryQueue *queue = &engine->queues[i];
        size_t bytes = row_values(engine, i) * sizeof(double);
        int64_t rows = least(engine->device_facts.host_memory ? HOST_ROWS : DEVICE_ROWS,
                             RING_BYTES / (int64_t)greatest(1, (int64_t)bytes));
        queue->row_count = (int)greatest(rows, engine->plan.most_entries);
        ON_DEVICE(engine, reserve, (size_t)queue->row_count * bytes, NULL, &queue->rows);
    }
}

void queues_close(Engine *engine) {
    for (int i = 0; engine->queues && i < engine->program->sampling_count; i++) {
        free(engine->queues[i].instants);
        free(engine->queues[i].values);
    }
}

void queues_reset(Engine *engine) {
    for (int i = 0; i < engine->program->sampling_count; i++) {
        EntryQueue *queue = &engine->queues[i];
        queue->first = queue->given = queue->fetched = queue->fenced = queue->taken;
        queue->latest = -1;
        queue->next_step = engine->step + 1;
    }
}

int64_t queue_next_due(const Engine *engine, int sampling) {
    const Sampling *own = &engine->program->samplings[sampling];
    int64_t step = greatest(own->from, engine->queues[sampling].next_step);
    return own->every > 0 ? round_up(step, own->every) : INT64_MAX;
}

static Instant instant_in_pass(const Engine *engine, int64_t step) {
    const Schedule *schedule = &engine->program->schedule;
    return (Instant){step, schedule_varies(schedule)
                               ? engine->clock.times[step - engine->clock.first_step]
                               : schedule_time(schedule, step)};
}

int queue_add(Engine *engine, int sampling, int first, int count, bool in_pass) {
    EntryQueue *queue = &engine->queues[sampling];
    if (queue->taken + count - queue->fetched > queue->row_count)
        fetch_entries(engine, sampling);
    if (queue->taken + count - queue->fetched > queue->row_count) {
        queues_fence(engine);
        fetch_entries(engine, sampling);
    }
    if (queue->taken + count - queue->first > queue->instant_room) {
        queue->instant_room = 2 * (queue->taken + count - queue->first);
        queue->instants =
            memory_resize(queue->instants, (size_t)queue->instant_room, sizeof(Instant));
    }
    int row = (int)(queue->taken % queue->row_count);
    for (int i = 0; i < count; i++) {
        queue->latest = engine->step + first + i * engine->program->samplings[sampling].every;
        queue->instants[queue->taken++ - queue->first] =
            in_pass ? instant_in_pass(engine, queue->latest) : engine_now(engine);
    }
    queue->next_step = queue->latest + 1;
    return row;
}

Status engine_collect_entries(Engine *engine, int sampling, bool all, Entries *entries,
                              Error *error) {
    enum { PIECE = 1 << 24 }; // of values, which MPI counts in ints
    EntryQueue *queue = &engine->queues[sampling];
    if (all)
        queues_fence(engine);
    fetch_entries(engine, sampling);
    *entries = (Entries){queue->fetched - queue->first, queue->instants, queue->values};
    queue->given = queue->fetched;
    int64_t values = entries->count * (int64_t)row_values(engine, sampling);
    for (int64_t done = 0; ranks_count() > 1 && done < values; done += PIECE)
        ON_RANKS(engine, ranks_add, (uint64_t *)queue->values + done,
                 (int)least(PIECE, values - done));
    return engine_settle(engine, error);
}
