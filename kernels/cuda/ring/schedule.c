#include "kernels/cuda/ring/schedule.h"

#include "model/arithmetic.h"

#include <stdlib.h>

static int round_down_to(int value, int unit) {
    return value - (int)cusim_wrap(value, unit);
}

static Margins in_units(const Footprint *region, int width, int height) {
    return (Margins){
        {round_down_to(region->low[0], width), round_down_to(region->low[1], height)},
        {(int)round_up(region->high[0], width), (int)round_up(region->high[1], height)}};
}

static Access access_of(const RingStyle *style, const Read *read, const int cell[2]) {
    return (Access){read->source,
                    .offset = {round_down_to(cell[0] + read->offset[0], style->patch[0]),
                               cell[1] + read->offset[1], read->offset[2]}};
}

static int by_place(const void *first, const void *second) {
    const Access *a = first, *b = second;
    for (int axis = AXES - 1; a->source == b->source && axis >= 0; axis--)
        if (a->offset[axis] != b->offset[axis])
            return a->offset[axis] - b->offset[axis];
    return a->source - b->source;
}

static void list_accesses(const RingStyle *style, const Level *level, LevelPlan *plan) {
    Access *all = plan->accesses =
        memory_new(2 * (size_t)level->read_count * (size_t)style->patch[1], sizeof *all);
    int count = 0;
    for (const Read *read = level->reads; read < level->reads + level->read_count; read++)
        for (int row = 0; row < style->patch[1]; row++) {
            all[count++] = access_of(style, read, (int[]){0, row});
            if (read->offset[0] % style->patch[0] != 0)
                all[count++] = access_of(style, read, (int[]){style->patch[0] - 1, row});
        }
    qsort(all, (size_t)count, sizeof *all, by_place);
    for (int i = 0; i < count; i++)
        if (i == 0 || by_place(&all[i], &all[plan->access_count - 1]) != 0)
            all[plan->access_count++] = all[i];
}

int schedule_find_access(const RingSchedule *schedule, int level, const Read *read,
                         const int cell[2], int *place) {
    const LevelPlan *plan = &schedule->level_plans[level];
    Access wanted = access_of(&schedule->style, read, cell);
    *place = cell[0] + read->offset[0] - wanted.offset[0];
    const Access *found =
        bsearch(&wanted, plan->accesses, (size_t)plan->access_count, sizeof wanted, by_place);
    return (int)(found - plan->accesses);
}

static bool is_in_column(const RingStyle *style, const Access *access) {
    return access->offset[0] == 0 && access->offset[1] >= 0 && access->offset[1] < style->patch[1];
}

static void window_add(Window *window, int slice) {
    *window = (Window){true, window->exists ? (int)greatest(window->newest, slice) : slice,
                       window->exists ? (int)least(window->oldest, slice) : slice};
}

static void find_frames(RingSchedule *schedule) {
    const Levels *levels = schedule->levels;
    const int *patch = schedule->style.patch;
    Footprint all = {0};
    for (int i = 0; i < levels->level_count; i++)
        footprint_join(&all, &levels->levels[i].region);
    for (int i = 0; i < levels->level_count; i++) {
        LevelPlan *plan = &schedule->level_plans[i];
        plan->margins = in_units(&levels->levels[i].region, patch[0], patch[1]);
        plan->frame = schedule->style.columns ? in_units(&all, patch[0], patch[1]) : plan->margins;
        list_accesses(&schedule->style, &levels->levels[i], plan);
    }
}

// Routes a level's reads of computed values, and makes their levels run early enough.
static void lead_producers(RingSchedule *schedule, int number) {
    const Levels *levels = schedule->levels;
    const Level *level = &levels->levels[number];
    const RingStyle *style = &schedule->style;
    const LevelPlan *plan = &schedule->level_plans[number];
    for (Access *access = plan->accesses; access < plan->accesses + plan->access_count; access++) {
        const Source *source = &levels->sources[access->source];
        if (source->level < 0)
            continue;
        bool in_registers = style->columns && !source->folds && is_in_column(style, access);
        access->route = in_registers ? FROM_QUEUE : FROM_RING;
        SourcePlan *own = &schedule->source_plans[access->source];
        Window *window = in_registers ? &own->queue : &own->ring;
        Read read = {.source = access->source, .offset[ALONG_S] = access->offset[ALONG_S]};
        int folded = levels_folded_reach(levels, level, &read);
        int slice = plan->lead + (folded ? folded : access->offset[ALONG_S]);
        window_add(window, plan->lead + (folded ? -folded : access->offset[ALONG_S]));
        int *lead = &schedule->level_plans[source->level].lead;
        *lead = (int)greatest(*lead, slice + (style->lags && !in_registers && !source->folds));
    }
}

static bool is_staged(const RingStyle *style, const Window *sideways, int slice) {
    if (style->staging == STAGE_SIDEWAYS)
        return sideways->exists && slice >= sideways->oldest && slice <= sideways->newest;
    return style->staging == STAGE_EVERYTHING || (style->staging && sideways->exists);
}

// Without columns, only the last level has one patch for each thread.
static void route_inputs(RingSchedule *schedule) {
    const Levels *levels = schedule->levels;
    const RingStyle *style = &schedule->style;
    Window *sideways = memory_new((size_t)levels->source_count, sizeof *sideways);
    Window *all = memory_new((size_t)levels->source_count, sizeof *all);
    for (int round = 0; round < 2; round++)
        for (int number = 0; number < levels->level_count; number++) {
            const LevelPlan *plan = &schedule->level_plans[number];
            bool can_queue = style->queues && (style->columns || number == levels->level_count - 1);
            for (Access *at = plan->accesses; at < plan->accesses + plan->access_count; at++) {
                SourcePlan *own = &schedule->source_plans[at->source];
                int slice = plan->lead + at->offset[ALONG_S];
                if (levels->sources[at->source].level >= 0)
                    continue;
                if (round == 0) {
                    window_add(&all[at->source], slice);
                    if (!is_in_column(style, at))
                        window_add(&sideways[at->source], slice);
                } else if (is_staged(style, &sideways[at->source], slice)) {
                    at->route = FROM_RING;
                    window_add(&own->ring, slice);
                } else if (can_queue && is_in_column(style, at) &&
                           (style->queues == QUEUE_EVERYTHING ||
                            window_depth(&all[at->source]) > 1)) {
                    at->route = FROM_QUEUE;
                    window_add(&own->queue, slice);
                    own->queue_level = number;
                } else {
                    at->route = FROM_MEMORY;
                    own->direct_slices += at == plan->accesses || at[-1].source != at->source ||
                                          at[-1].offset[ALONG_S] != at->offset[ALONG_S] ||
                                          at[-1].route != FROM_MEMORY;
                    if (own->prefetch_level < 0 || slice > own->front) {
                        own->prefetch_level = number;
                        own->front = slice;
                    }
                }
            }
        }
    free(all);
    free(sideways);
}

// A ring has the cells that matter, and all the rows that are read. What the other cells of a patch
// read along x lands in the next row.
static void size_rings(RingSchedule *schedule) {
    const Levels *levels = schedule->levels;
    const int *patch = schedule->style.patch;
    int chunk = 16 / (int)type_size(levels->program->precision);
    for (int i = 0; i < levels->source_count; i++) {
        const Source *source = &levels->sources[i];
        schedule->source_plans[i].margins =
            in_units(&source->region, source->level < 0 ? chunk : patch[0], 1);
    }
    for (int number = 0; number < levels->level_count; number++) {
        const LevelPlan *plan = &schedule->level_plans[number];
        for (const Access *at = plan->accesses; at < plan->accesses + plan->access_count; at++) {
            SourcePlan *own = &schedule->source_plans[at->source];
            Margins *ring = &own->margins;
            if (at->route != FROM_RING)
                continue;
            ring->low[1] = (int)least(ring->low[1], plan->margins.low[1] + at->offset[1]);
            ring->high[1] = (int)greatest(ring->high[1],
                                          plan->margins.high[1] + at->offset[1] - (patch[1] - 1));
            own->overshoot[0] = (int)greatest(own->overshoot[0],
                                              ring->low[0] - plan->margins.low[0] - at->offset[0]);
            own->overshoot[1] = (int)greatest(own->overshoot[1], plan->margins.high[0] +
                                                                     at->offset[0] - ring->high[0]);
        }
    }
}

// A queue is loaded one slice ahead, so that no level waits for it.
static void time_windows(RingSchedule *schedule) {
    const Levels *levels = schedule->levels;
    for (int i = 0; i < levels->source_count; i++) {
        const Source *source = &levels->sources[i];
        SourcePlan *own = &schedule->source_plans[i];
        if (source->level >= 0) {
            own->ring.newest = own->queue.newest = schedule->level_plans[source->level].lead;
            schedule->level_plans[source->level].folds |= source->folds;
            continue;
        }
        own->ring.newest += schedule->style.ahead;
        own->queue.newest++;
        int64_t newest = greatest(own->ring.exists ? own->ring.newest : 0,
                                  own->queue.exists ? own->queue.newest : 0);
        schedule->warm_up = (int)greatest(schedule->warm_up, newest - source->region.low[ALONG_S]);
    }
    for (int i = 0; i < levels->level_count; i++)
        schedule->warm_up =
            (int)greatest(schedule->warm_up,
                          schedule->level_plans[i].lead - levels->levels[i].region.low[ALONG_S]);
}

// Each slice starts with a barrier. A level needs another if it reads what was written since.
static void place_barriers(RingSchedule *schedule) {
    const Levels *levels = schedule->levels;
    for (int i = 0; i < levels->source_count; i++)
        schedule->barriers |= schedule->source_plans[i].ring.exists;
    for (int number = 0, fenced = 0; number < levels->level_count; number++) {
        LevelPlan *plan = &schedule->level_plans[number];
        for (const Access *at = plan->accesses; at < plan->accesses + plan->access_count; at++)
            plan->waits |=
                at->route == FROM_RING && levels->sources[at->source].level >= fenced &&
                plan->lead + at->offset[ALONG_S] == schedule->source_plans[at->source].ring.newest;
        schedule->barriers += plan->waits + plan->folds;
        fenced = plan->folds ? number + 1 : plan->waits ? number : fenced;
    }
}

RingSchedule schedule_new(const Levels *levels, const RingStyle *style) {
    RingSchedule schedule = {
        levels, *style, memory_new((size_t)levels->level_count, sizeof(LevelPlan)),
        .source_plans = memory_new((size_t)levels->source_count, sizeof(SourcePlan))};
    for (int i = 0; i < levels->source_count; i++)
        schedule.source_plans[i].prefetch_level = -1;
    find_frames(&schedule);
    for (int number = levels->level_count - 1; number >= 0; number--)
        lead_producers(&schedule, number);
    route_inputs(&schedule);
    size_rings(&schedule);
    time_windows(&schedule);
    place_barriers(&schedule);
    return schedule;
}

void schedule_free(RingSchedule *schedule) {
    for (int i = 0; i < schedule->levels->level_count; i++)
        free(schedule->level_plans[i].accesses);
    free(schedule->level_plans);
    free(schedule->source_plans);
}
