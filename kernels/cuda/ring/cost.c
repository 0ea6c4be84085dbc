#include "kernels/cuda/ring/cost.h"

#include <math.h>
#include <stdlib.h>

enum { SCHEDULERS = 4, MOST_REGISTERS = 255, FIXED_REGISTERS = 32 };

static const double level_instructions = 60; // for a patch's indices and tests
static const double lone_cycles = 3;         // of an instruction, in a warp that runs alone
static const double stall_cycles = 300;  // for which a level waits if it loads from global memory
static const double load_cycles = 100;   // and more for each load
static const double memory_cycles = 700; // that a copy takes, while memory is kept busy
static const double spill_slowdown = 2;  // for twice the registers that there are

static const double busy_share = 0.85;    // of the peak of a unit
static const double memory_share = 0.9;   // of the nominal bandwidth
static const double halo_misses = 0.5;    // of the loads that a neighbouring tile makes too
static const double uneven_misses = 0.6;  // the same, where blocks move at two speeds
static const double row_end_bytes = 128;  // that a halo along x costs beyond its cells
static const double reread_misses = 0.75; // of the loads of a slice that was loaded before

static bool is_omitted(const MarchWork *march, int source) {
    return march->interior && march->interior->zeros[source];
}

static PatchWork level_work(const RingSchedule *schedule, const MarchWork *march, int number) {
    const Levels *levels = schedule->levels;
    const Level *level = &levels->levels[number];
    const LevelPlan *plan = &schedule->level_plans[number];
    const int *patch = schedule->style.patch;
    double cells = patch[0] * patch[1];
    double row_cycles = patch[0] * (double)type_size(levels->program->precision) / 4;
    const InnerLevel *inner = march->interior ? &march->interior->levels[number] : NULL;
    PatchWork work = {level_instructions +
                          cells * (inner ? inner->instructions : level->order.instructions),
                      .doubles = cells * (inner ? inner->doubles : level->order.doubles)};
    for (const Access *at = plan->accesses; at < plan->accesses + plan->access_count; at++) {
        if (is_omitted(march, at->source))
            continue;
        work.instructions += at->route == FROM_RING ? 1 : at->route == FROM_MEMORY ? 3 : 0;
        work.shared_cycles += row_cycles * (at->route == FROM_RING     ? 1
                                            : at->route == FROM_MEMORY ? 2
                                                                       : 0);
        work.loads += at->route == FROM_MEMORY;
    }
    for (int i = 0; i < levels->source_count; i++) {
        const SourcePlan *own = &schedule->source_plans[i];
        if (is_omitted(march, i))
            continue;
        bool writes = levels->sources[i].level == number && own->ring.exists;
        bool loads =
            levels->sources[i].level < 0 && own->queue.exists && own->queue_level == number;
        work.instructions += patch[1] * (writes + 3 * loads);
        work.shared_cycles += patch[1] * row_cycles * (writes + 2 * loads);
        if (own->queue.exists && (loads || levels->sources[i].level == number))
            work.instructions += patch[1] * row_cycles * (window_depth(&own->queue) - 1);
    }
    for (int i = 0; i < levels->result_count; i++)
        if (levels->results[i].level == number &&
            !(inner && interior_lacks(levels->program, levels->results[i].field))) {
            work.instructions += 3 * patch[1];
            work.shared_cycles += patch[1] * row_cycles;
        }
    return work;
}

static MarchWork march_work(const RingSchedule *schedule, const Interior *interior) {
    const Levels *levels = schedule->levels;
    const int *patch = schedule->style.patch;
    int words = patch[0] * patch[1] * (int)type_size(levels->program->precision) / 4;
    MarchWork march = {interior,
                       .levels = memory_new((size_t)levels->level_count, sizeof(PatchWork))};
    int64_t live = 0, waiting = 0;
    for (int i = 0; i < levels->level_count; i++) {
        march.levels[i] = level_work(schedule, &march, i);
        live = greatest(live, levels->levels[i].order.live);
    }
    for (int i = 0; i < levels->source_count; i++) {
        const Window *queue = &schedule->source_plans[i].queue;
        if (queue->exists && !is_omitted(&march, i))
            waiting += window_depth(queue) - (levels->sources[i].level >= 0);
    }
    march.registers = (int)(FIXED_REGISTERS + words * (live + waiting));
    return march;
}

RingWork ring_work(const RingSchedule *schedule) {
    const Levels *levels = schedule->levels;
    RingWork work = {.general = march_work(schedule, NULL)};
    if (levels->interior)
        work.inner = march_work(schedule, levels->interior);
    for (int i = 0; i < levels->level_count; i++)
        work.code += work.general.levels[i].instructions;
    return work;
}

void ring_work_free(RingWork *work) {
    free(work->general.levels);
    free(work->inner.levels);
}

// Limits that are close to each other both hurt.
static double blend(double a, double b) {
    return cbrt(a * a * a + b * b * b);
}

// The cycles in which each block of a multiprocessor moves on by a slice.
static double slice_cycles(const GpuLimits *limits, const RingShape *shape,
                           const RingSchedule *schedule, const MarchWork *work) {
    const Levels *levels = schedule->levels;
    double cell_bytes = (double)type_size(levels->program->precision);
    double issue = 0, doubles = 0, shared = 0, alone = 0, stalls = 0;
    for (int i = 0; i < levels->level_count; i++) {
        const LevelPlan *plan = &schedule->level_plans[i];
        const PatchWork *each = &work->levels[i];
        int items = shape_patches(shape, &plan->frame, 0) * shape_patches(shape, &plan->margins, 1);
        // A scheduler with one more warp holds up the rest, unless other blocks fill in.
        double warps = (double)round_up(divide_up(items, RING_WARP) * shape->blocks, SCHEDULERS);
        issue += warps * each->instructions / SCHEDULERS;
        doubles += warps * each->doubles * RING_WARP / limits->double_lanes;
        shared += shape->blocks * each->shared_cycles * items / RING_WARP;
        double passes = (double)divide_up(items, shape->threads);
        alone += passes * lone_cycles * each->instructions;
        stalls += each->loads > 0 ? passes * (stall_cycles + load_cycles * each->loads) : 0;
    }
    for (int i = 0; i < levels->source_count; i++)
        if (levels->sources[i].level < 0 && schedule->source_plans[i].ring.exists &&
            !is_omitted(work, i)) {
            double lines = shape->blocks * shape_ring_stride(shape, schedule, i) * cell_bytes / 128;
            shared += 2 * lines;
            issue += lines / SCHEDULERS;
        }
    int threads = (int)round_up((int64_t)shape->blocks * shape->threads, SCHEDULERS * RING_WARP);
    double pressure = work->registers / fmin(MOST_REGISTERS, (double)limits->registers / threads);
    double busy = blend(blend(issue, doubles), shared) / busy_share;
    double cycles =
        blend(busy, fmax(alone, memory_cycles / shape->style.ahead)) + stalls / shape->blocks;
    return cycles * (1 + spill_slowdown * fmax(0, pressure - 1));
}

// The share of the grid that a field's buffers hold.
static double stored_share(const Program *program, int field) {
    Box grid = grid_box(&program->grid), stored = field_stored_box(program, field, &grid);
    return (double)box_cells(&stored) / (double)box_cells(&grid);
}

// How many times a block loads each slice of an input.
static int count_loads(const RingSchedule *schedule, int source) {
    const SourcePlan *own = &schedule->source_plans[source];
    return own->ring.exists + own->queue.exists + own->direct_slices;
}

// In cells of one field, for each cell of the grid: what is moved, and more for each slice of a
// block's start.
static void count_traffic(const RingShape *shape, const RingSchedule *schedule, double *moved,
                          double *starting) {
    const Levels *levels = schedule->levels;
    *moved = *starting = 0;
    for (int i = 0; i < levels->source_count; i++) {
        const Footprint *region = &levels->sources[i].region;
        if (levels->sources[i].level >= 0)
            continue;
        double width = shape->tile[0] + region->high[0] - region->low[0];
        if (footprint_reach(region, ALONG_X) > 0)
            width += row_end_bytes / (double)type_size(levels->program->precision);
        double overlap = width * (shape->tile[1] + region->high[1] - region->low[1]) /
                         shape->tile[0] / shape->tile[1];
        double each = stored_share(levels->program, levels->inputs[levels->sources[i].number]) *
                      (1 + (shape->has_interior ? uneven_misses : halo_misses) * (overlap - 1) +
                       reread_misses * (count_loads(schedule, i) - 1));
        *moved += each;
        *starting += each * (region->high[ALONG_S] - region->low[ALONG_S]);
    }
    for (int i = 0; i < levels->result_count; i++)
        *moved += stored_share(levels->program, levels->results[i].field);
}

// The seconds that the multiprocessors work, where blocks of the interior are quicker. Blocks then
// do not end in waves, and the last slow one runs on alone.
static double uneven_seconds(const GpuLimits *limits, const RingShape *shape, const Levels *levels,
                             const double cycles[2], double marched, int64_t blocks) {
    const Grid *grid = &levels->program->grid;
    const Interior *interior = levels->interior;
    int64_t size = grid->size[grid_slab_axis(grid)];
    double share =
        (double)(least(size, interior->end[ALONG_S]) - greatest(0, interior->begin[ALONG_S])) /
        (double)size;
    for (int axis = 0; axis < 2; axis++)
        share *=
            (double)shape_inner_tiles(shape, levels, axis) / (double)shape_tiles(shape, grid, axis);
    double waves = (double)blocks / (limits->multiprocessors * shape->blocks);
    double even = waves * (share * cycles[1] + (1 - share) * cycles[0]);
    return fmax(cycles[0], even + cycles[0] / 2) * marched / limits->clock_hz;
}

RingDivision ring_divide(const Gpu *gpu, const RingShape *shape, const RingSchedule *schedule,
                         const RingWork *work, const Box *box) {
    static const double launch_seconds = 4e-6;
    enum { MOST_WAVES = 16, MOST_PARTS = 65533 };
    const GpuLimits *limits = &gpu->limits;
    const Program *program = schedule->levels->program;
    const Grid *grid = &program->grid;
    int64_t slices = box_extent(box, grid_slab_axis(grid));
    bool is_uneven = shape->has_interior;
    const double cycles[2] = {slice_cycles(limits, shape, schedule, &work->general),
                              is_uneven ? slice_cycles(limits, shape, schedule, &work->inner) : 0};
    double moved, starting;
    count_traffic(shape, schedule, &moved, &starting);
    double bytes = (double)box_cells(box) * (double)type_size(program->precision);
    int64_t tiles = shape_tiles_in(shape, grid, box, 0) * shape_tiles_in(shape, grid, box, 1);
    // Threads past the edge of the box move nothing.
    double used =
        (double)box_cells(box) / (double)(slices * tiles * shape->tile[0] * shape->tile[1]);
    int64_t wave = (int64_t)limits->multiprocessors * shape->blocks;
    int64_t fewest = shape->span ? divide_up(slices, shape->span) : 1, tried = 0;
    RingDivision best = {.seconds = INFINITY};
    for (int64_t first = divide_up(fewest * tiles, wave), waves = first; waves < first + MOST_WAVES;
         waves++) {
        int64_t parts = least(least(slices, MOST_PARTS), greatest(fewest, waves * wave / tiles));
        int64_t span = divide_up(slices, parts), blocks = tiles * divide_up(slices, span);
        if (span == tried)
            continue;
        tried = span;
        double marched = (double)span + 0.6 * schedule->warm_up + 1;
        double working =
            is_uneven ? uneven_seconds(limits, shape, schedule->levels, cycles, marched, blocks)
                      : (double)divide_up(blocks, wave) * marched * cycles[0] / limits->clock_hz;
        double total = bytes * (moved + starting / (double)span);
        double filled = is_uneven ? 1 : used * (double)blocks / (double)round_up(blocks, wave);
        double moving = total / gpu_bandwidth(gpu, total) / memory_share / sqrt(filled);
        double seconds = launch_seconds + blend(working, moving);
        if (seconds < best.seconds)
            best = (RingDivision){(int)span, seconds};
    }
    return best;
}
