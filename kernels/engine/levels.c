#include "kernels/engine/levels.h"

#include "base/numbers.h"

#include <stdlib.h>

// A box of a level that travels between two ranks, in this one's coordinates.
typedef struct {
    int rank;
    bool is_sent;
    Box box;
    int64_t first; // the cells of earlier messages
} Message;

// Two ranks list the messages between them in the same order, so one tag does for all.
struct LevelMessages {
    const Message *items;
    int count;
    int64_t cells;
};

static Box moved_box(Box box, const int64_t shift[AXES], int sign) {
    for (int axis = 0; axis < AXES; axis++) {
        box.begin[axis] += sign * shift[axis];
        box.end[axis] += sign * shift[axis];
    }
    return box;
}

static void add_message(LevelMessages *all, Message **items, Message message) {
    if (box_cells(&message.box) == 0)
        return;
    message.first = all->cells;
    all->cells += box_cells(&message.box);
    *APPEND(*items, all->count) = message;
}

// A halo may lap a short periodic axis several times, and come from its own rank.
static LevelMessages list_messages(const Hierarchy *hierarchy, int level,
                                   const Partition *partition, Arena *arena) {
    const int *size = hierarchy->levels[level].size;
    int64_t laps[AXES], images[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        bool laps_round = hierarchy->cut[axis] && hierarchy->grid.periodic[axis];
        laps[axis] = laps_round ? divide_up(LEVEL_HALO, size[axis]) : 0;
        images[axis] = 2 * laps[axis] + 1;
    }
    Box owned = hierarchy_owned(hierarchy, level, &hierarchy->block);
    Box held = hierarchy_held(hierarchy, level, &hierarchy->block, LEVEL_HALO);
    LevelMessages all = {0};
    Message *items = NULL;
    for (int rank = 0; rank < partition->count; rank++) {
        Box block = partition_block(partition, rank);
        Box its_owned = hierarchy_owned(hierarchy, level, &block);
        Box its_held = hierarchy_held(hierarchy, level, &block, LEVEL_HALO);
        for (int64_t image = 0; image < images[0] * images[1] * images[2]; image++) {
            int64_t shift[AXES];
            cell_locate(images, image, shift);
            for (int axis = 0; axis < AXES; axis++)
                shift[axis] = (shift[axis] - laps[axis]) * size[axis];
            if (rank == ranks_self() && !shift[0] && !shift[1] && !shift[2])
                continue;
            Box received = box_overlap(moved_box(its_owned, shift, 1), &held);
            Box sent = box_overlap(moved_box(its_held, shift, -1), &owned);
            add_message(&all, &items, (Message){rank, false, .box = received});
            add_message(&all, &items, (Message){rank, true, .box = sent});
        }
    }
    all.items = arena_copy(arena, items, (size_t)all.count, sizeof *items);
    free(items);
    return all;
}

void levels_allocate(Levels *levels, int64_t floats) {
    Engine *engine = levels->engine;
    const Hierarchy *hierarchy = &levels->hierarchy;
    int dimensions = hierarchy->grid.dimensions, split_count = hierarchy->split_count;
    int arrays = hierarchy->levels->is_uniform ? 1 : ARRAY_LOSS(dimensions) - ARRAY_LINKS;
    bool is_idle = box_cells(&hierarchy->block) == 0;
    levels->messages = arena_new(&engine->arena, (size_t)split_count, sizeof(LevelMessages));
    for (int level = 0; level < split_count && !is_idle; level++) {
        levels->messages[level] =
            list_messages(hierarchy, level, &engine->partition, &engine->arena);
        floats = greatest(floats, levels->messages[level].cells * arrays);
    }
    Box gathered = hierarchy_whole(hierarchy, split_count);
    if (levels_are_shared(levels, split_count, true))
        floats = greatest(floats, box_cells(&gathered) * arrays + 1);

    void *memory = NULL, *staging = NULL;
    ON_DEVICE(engine, reserve, (size_t)hierarchy->floats * sizeof(float), NULL, &memory);
    ON_DEVICE(engine, allocate_host, (size_t)floats * sizeof(float), &staging);
    levels->staging = is_idle ? arena_new(&engine->arena, (size_t)floats, sizeof(float)) : staging;
    levels->scene = (LevelScene){memory, hierarchy->levels, .dimensions = dimensions};
}

void levels_submit(Levels *levels) {
    if (levels->queued > 0)
        ON_DEVICE(levels->engine, run_levels, &levels->scene, levels->queue, levels->queued);
    levels->queued = 0;
}

void levels_finish(Levels *levels) {
    levels_submit(levels);
    ON_DEVICE(levels->engine, place_fence, FENCE_HALO);
    engine_wait(levels->engine, FENCE_HALO);
}

void levels_queue(Levels *levels, LevelTask task, Box box) {
    if (box_cells(&box) == 0)
        return;
    if (levels->queued == QUEUED_TASKS)
        levels_submit(levels);
    for (int axis = 0; axis < AXES; axis++) {
        task.begin[axis] = (int)box.begin[axis];
        task.end[axis] = (int)box.end[axis];
    }
    levels->queue[levels->queued++] = task;
}

Outside levels_dense(float *cells, const Box *box) {
    int64_t pitch = box_extent(box, 0), plane = pitch * box_extent(box, 1);
    int64_t origin = -box->begin[0] - box->begin[1] * pitch - box->begin[2] * plane;
    return (Outside){cells, {origin, box_cells(box), pitch, plane}, false};
}

// Some arrays of one level.
typedef struct {
    int level, first, count;
} Arrays;

// A queued task may still need the scene's source or target, so this leaves them as they were.
static void copy_box(Levels *levels, Arrays arrays, bool is_out, Outside outside, Box box) {
    levels_submit(levels);
    LevelScene before = levels->scene;
    levels->scene.source = levels->scene.target = outside;
    levels_queue(levels,
                 (LevelTask){.action = is_out ? LEVEL_COPY_OUT : LEVEL_COPY_IN,
                             .level = arrays.level,
                             .from = is_out ? arrays.first : arrays.count,
                             .to = is_out ? arrays.count : arrays.first},
                 box);
    levels_submit(levels);
    levels->scene = before;
}

static void copy_messages(Levels *levels, Arrays arrays, bool is_out) {
    const LevelMessages *all = &levels->messages[arrays.level];
    for (const Message *message = all->items; message < all->items + all->count; message++)
        if (message->is_sent == is_out)
            copy_box(levels, arrays, is_out,
                     levels_dense(levels->staging + message->first * arrays.count, &message->box),
                     message->box);
}

static void exchange_halos(Levels *levels, Arrays arrays) {
    Engine *engine = levels->engine;
    const LevelMessages *all = &levels->messages[arrays.level];
    if (all->count == 0)
        return;
    copy_messages(levels, arrays, true);
    levels_finish(levels);
    for (const Message *message = all->items; message < all->items + all->count; message++) {
        float *cells = levels->staging + message->first * arrays.count;
        size_t bytes = (size_t)(box_cells(&message->box) * arrays.count) * sizeof *cells;
        if (message->is_sent)
            ON_RANKS(engine, ranks_send, message->rank, 0, cells, bytes);
        else
            ON_RANKS(engine, ranks_receive, message->rank, 0, cells, bytes);
    }
    engine_note(engine, ranks_wait(&engine->later_failure));
    copy_messages(levels, arrays, false);
}

// Each rank has zeros where others have cells, so a sum of the bits gathers them.
static void gather(Levels *levels, Arrays arrays) {
    const Hierarchy *hierarchy = &levels->hierarchy;
    Box whole = hierarchy_whole(hierarchy, arrays.level);
    Outside all = levels_dense(levels->staging, &whole);
    int words = (int)divide_up(box_cells(&whole) * arrays.count, 2);
    levels_finish(levels);
    memset(all.cells, 0, (size_t)words * sizeof(uint64_t));
    copy_box(levels, arrays, true, all,
             hierarchy_owned(hierarchy, arrays.level, &hierarchy->block));
    levels_finish(levels);
    ON_RANKS(levels->engine, ranks_add, all.cells, words);
    copy_box(levels, arrays, false, all, whole);
}

void levels_share(Levels *levels, int level, int first_array, int count) {
    (level < levels->hierarchy.split_count ? exchange_halos
                                           : gather)(levels, (Arrays){level, first_array, count});
}
