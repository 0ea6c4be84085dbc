#include "kernels/cuda/ring/plan.h"

#include "plan/keep.h"
#include "plan/stage.h"

#include <stdlib.h>

enum {
    MOST_NODES = 8000, // of a stage, whose order takes more than linear time to find
    MOST_CODE = 9000,  // instructions, beyond which compiling takes long and the cache misses
    MOST_LEVELS = 32,
    MOST_BUFFERS = 400, // as arguments, which hold 4 KiB
    MOST_REACH = 32,
    MOST_SIZE = 1 << 28, // so that indices and their mirror images are ints
    TILES_EACH = 2,      // of one style
};

typedef struct {
    const Gpu *gpu;
    const Sweep *sweep;
    RingDesign *designs;
    int count;
    const Wish *wish;
} Search;

// The best tiles so far for one schedule.
typedef struct {
    const RingSchedule *schedule;
    RingWork work;
    RingDesign best[TILES_EACH];
    const Wish *wish;
} Tiler;

static int count_nodes(const Program *program, Routine stages) {
    int total = 0;
    for (int i = 0; i < stages.count; i++) {
        int count;
        free(stage_nodes(program, &stages.stages[i], &count));
        total += count;
    }
    return total;
}

static int count_sweep(const Program *program, const Sweep *sweep, int form) {
    int64_t total = 0;
    for (int i = 0; i < sweep->stage_count && total <= MOST_NODES; i++)
        total += count_nodes(program, stage_form(&sweep->stages[i], form));
    return (int)total;
}

const char *ring_obstacle(const Program *program, const Sweep *sweep) {
    const Grid *grid = &program->grid;
    int reach[AXES], level_count = 0;
    if (grid->dimensions == 1)
        return "a line has no slices to march through";
    for (int i = 0; i < sweep->stage_count && level_count <= MOST_LEVELS; i++) {
        if (stage_has_filter(program, &sweep->stages[i]))
            return "a large filter runs as a loop";
        level_count += stage_computes(program, &sweep->stages[i]);
    }
    if (level_count > MOST_LEVELS)
        return "a step has too many stages for one kernel";
    sweep_reach(program, sweep, reach);
    for (int axis = 0; axis < AXES; axis++) {
        if (reach[axis] > MOST_REACH)
            return "a step reads too far to hold on the chip";
        if (grid->size[axis] > MOST_SIZE)
            return "an axis has more than 2^28 cells";
    }
    if (grid->dimensions == 3 &&
        round_up(grid->size[0] + 4 * MOST_REACH, 128) * (grid->size[1] + 2 * MOST_REACH) >
            INT32_MAX)
        return "a plane has more than 2^31 cells";
    return NULL;
}

bool ring_takes(const Levels *levels) {
    return levels->result_count > 0 && levels->level_count <= MOST_LEVELS &&
           levels->input_count + levels->result_count <= MOST_BUFFERS;
}

static RingDesign estimate(const Gpu *gpu, const Wish *wish, const RingShape *shape,
                           const RingSchedule *schedule, const RingWork *work) {
    double pass = ring_divide(gpu, shape, schedule, work, &gpu->setup.typical).seconds +
                  exchange_seconds(&wish->exchange, shape->depth);
    return (RingDesign){*shape, pass * sweep_passes_each(schedule->levels->sweep, shape->depth)};
}

static void consider(const Gpu *gpu, Tiler *tiler, const RingShape *shape) {
    RingDesign design = estimate(gpu, tiler->wish, shape, tiler->schedule, &tiler->work);
    for (RingDesign *held = tiler->best; held < tiler->best + TILES_EACH; held++) {
        if (design.seconds >= held->seconds) {
            if (design.shape.tile[0] == held->shape.tile[0] &&
                design.shape.blocks == held->shape.blocks)
                return;
            continue;
        }
        RingDesign displaced = *held;
        *held = design;
        // Those that are kept differ in more than their height.
        if (displaced.shape.tile[0] == design.shape.tile[0] &&
            displaced.shape.blocks == design.shape.blocks)
            return;
        design = displaced;
    }
}

// The level whose patches the threads should match.
static const Margins *main_frame(const Tiler *tiler) {
    const RingSchedule *schedule = tiler->schedule;
    int main = schedule->levels->level_count - 1;
    for (int i = 0; !schedule->style.queues && i < schedule->levels->level_count; i++)
        if (tiler->work.general.levels[i].instructions >
            tiler->work.general.levels[main].instructions)
            main = i;
    return &schedule->level_plans[main].frame;
}

// Takes the tallest tile that fits, or in 2D the widest, and then evens out the tiles of a rank.
static void try_block(const Gpu *gpu, Tiler *tiler, RingShape shape) {
    const Program *program = gpu->setup.program;
    const Grid *grid = &program->grid;
    const Box *block = &gpu->setup.typical;
    const Margins *frame = main_frame(tiler);
    const int *patch = shape.style.patch;
    int axis = grid->dimensions == 3;
    int unit = axis ? patch[1] : 32 / (int)type_size(program->precision);
    int room = shape.threads / shape_patches(&shape, frame, !axis) * patch[axis];
    shape.tile[axis] = (room - frame->high[axis] + frame->low[axis]) / unit * unit;
    int least_extent = shape.tile[axis] * 3 / 4;
    while (shape.tile[axis] > greatest(0, least_extent) &&
           !ring_shape_fits(&shape, tiler->schedule, &gpu->limits))
        shape.tile[axis] -= unit;
    if (shape.tile[axis] <= 0)
        return;
    shape.tile[axis] = (int)round_up(
        divide_up(box_extent(block, axis), shape_tiles_in(&shape, grid, block, axis)), unit);
    shape.threads = (int)round_up(shape_items(&shape, frame), RING_WARP);
    if (ring_shape_fits(&shape, tiler->schedule, &gpu->limits) &&
        (!shape.has_interior || shape_suits_interior(&shape, tiler->schedule->levels)))
        consider(gpu, tiler, &shape);
}

static void try_tiles(const Gpu *gpu, Tiler *tiler, RingShape shape) {
    static const int resident_threads[] = {128, 256, 384, 512, 640, 768, 1024, 1536};
    static const int row_bytes[] = {128, 256, 512};
    const Program *program = gpu->setup.program;
    bool is_3d = program->grid.dimensions == 3;
    const MarchWork *usual = shape.has_interior ? &tiler->work.inner : &tiler->work.general;
    for (size_t i = 0; i < COUNT_OF(resident_threads); i++) {
        if (i > 0 && usual->registers * resident_threads[i] > 1.3 * gpu->limits.registers)
            break;
        for (shape.blocks = 1; shape.blocks <= 4; shape.blocks++) {
            shape.threads = resident_threads[i] / shape.blocks / RING_WARP * RING_WARP;
            for (size_t k = 0;
                 shape.threads >= 2 * RING_WARP && k < (is_3d ? COUNT_OF(row_bytes) : 1); k++) {
                shape.tile[0] = row_bytes[k] / (int)type_size(program->precision);
                shape.tile[1] = 1;
                try_block(gpu, tiler, shape);
            }
        }
    }
}

// Two styles often come to the same kernel.
static uint64_t fingerprint(const RingSchedule *schedule) {
    uint64_t print = 0;
    for (int i = 0; i < schedule->levels->source_count; i++) {
        const SourcePlan *own = &schedule->source_plans[i];
        print =
            print * 1000003 + (uint64_t)(64 * window_depth(&own->ring) + window_depth(&own->queue));
    }
    return print;
}

static void try_schedule(Search *search, const RingSchedule *schedule) {
    const Levels *levels = schedule->levels;
    Tiler tiler = {schedule, .work = ring_work(schedule), .wish = search->wish};
    for (int marches = 1; marches <= 1 + !!levels->interior && tiler.work.code <= MOST_CODE;
         marches++) {
        for (int i = 0; i < TILES_EACH; i++)
            tiler.best[i].seconds = INFINITY;
        try_tiles(search->gpu, &tiler,
                  (RingShape){levels->form, levels->depth, .style = schedule->style,
                              .has_interior = marches > 1});
        for (int i = 0; i < TILES_EACH && isfinite(tiler.best[i].seconds); i++)
            *APPEND(search->designs, search->count) = tiler.best[i];
    }
    ring_work_free(&tiler.work);
}

// An output may be its input's buffer if nothing is read from afar, so then no level may run ahead.
static bool may_lag(const Levels *levels) {
    int reach[AXES];
    sweep_reach(levels->program, levels->sweep, reach);
    return levels->level_count > 1 && (reach[0] || reach[1] || reach[2]);
}

static void try_styles(Search *search, const Levels *levels, RingStyle style, bool lags) {
    enum { VARIANTS = 2 * 2 * (STAGE_EVERYTHING + 1) * (QUEUE_STENCILS + 1) };
    uint64_t prints[VARIANTS];
    int count = 0;
    for (int variant = 0; variant < VARIANTS; variant++) {
        style.lags = variant & 1;
        style.ahead = 1 + (variant >> 1 & 1);
        style.staging = (Staging)(variant >> 2 & 3);
        style.queues = (Queueing)(variant >> 4);
        if ((style.lags && !lags) || (style.ahead > 1 && style.staging < STAGE_EVERYTHING))
            continue;
        RingSchedule schedule = schedule_new(levels, &style);
        int twin = 0;
        for (prints[count] = fingerprint(&schedule); prints[twin] != prints[count];)
            twin++;
        if (twin == count++)
            try_schedule(search, &schedule);
        schedule_free(&schedule);
    }
}

// Returns the least seconds of what it adds.
static double try_levels(Search *search, const Levels *levels) {
    const Program *program = levels->program;
    int first = search->count, chunk = 16 / (int)type_size(program->precision), live = 0;
    bool lags = may_lag(levels);
    for (int i = 0; i < levels->level_count; i++)
        live = (int)greatest(live, levels->levels[i].order.live);
    // A patch grows along x up to a chunk, and then has a second row.
    for (int cells = 1; cells <= chunk * (program->grid.dimensions - 1); cells *= 2) {
        RingStyle style = {.patch = {(int)least(cells, chunk), (int)divide_up(cells, chunk)}};
        if (cells > 1 && live * cells * 4 / chunk > 256)
            break;
        try_styles(search, levels, style, lags);
        style.columns = true;
        if (levels->level_count > 1)
            try_styles(search, levels, style, lags);
    }
    double best = INFINITY;
    for (int i = first; i < search->count; i++)
        best = fmin(best, search->designs[i].seconds);
    return best;
}

static int by_seconds(const void *first, const void *second) {
    const RingDesign *a = first, *b = second;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

static bool are_akin(const RingShape *a, const RingShape *b) {
    return a->form == b->form && a->depth == b->depth && a->has_interior == b->has_interior &&
           a->style.columns == b->style.columns && a->style.patch[0] == b->style.patch[0] &&
           a->style.patch[1] == b->style.patch[1];
}

// The model errs alike on shapes that are akin, so each counts for less than the one before it.
static void rank_designs(RingDesign *designs, int count) {
    static const double repeat_penalty = 0.06;
    qsort(designs, (size_t)count, sizeof *designs, by_seconds);
    for (int i = 0; i < count; i++) {
        int earlier = 0;
        for (int k = 0; k < i; k++)
            earlier += are_akin(&designs[k].shape, &designs[i].shape);
        designs[i].seconds *= 1 + repeat_penalty * earlier;
    }
    qsort(designs, (size_t)count, sizeof *designs, by_seconds);
}

RingDesign *ring_designs(const Gpu *gpu, const Sweep *sweep, const Wish *wish, int *count) {
    static const int depths[] = {1, 2, 3, 4, 6, 8};
    const Program *program = gpu->setup.program;
    Search search = {gpu, .sweep = sweep, .wish = wish};
    int64_t last_form = 0;
    for (int i = 0; i < sweep->stage_count; i++)
        last_form = greatest(last_form, sweep->stages[i].map.form_count);
    for (int form = 0; form <= last_form; form++) {
        int nodes = count_sweep(program, sweep, form);
        double before = INFINITY;
        for (size_t i = 0;
             i < COUNT_OF(depths) && depths[i] <= wish->limit && nodes * depths[i] <= MOST_NODES;
             i++) {
            Levels *levels = interior_attach(levels_new(program, sweep, form, depths[i]));
            double best = ring_takes(levels) ? try_levels(&search, levels) : INFINITY;
            levels_free(levels);
            if (best >= before)
                break;
            before = best;
        }
    }
    if (search.designs)
        rank_designs(search.designs, search.count);
    *count = search.count;
    return search.designs;
}

bool ring_adopt(const Gpu *gpu, const Sweep *sweep, const Wish *wish, const RingShape *shape,
                RingDesign *design) {
    const Program *program = gpu->setup.program;
    if ((int64_t)count_sweep(program, sweep, shape->form) * shape->depth > MOST_NODES)
        return false;
    Levels *levels = interior_attach(levels_new(program, sweep, shape->form, shape->depth));
    RingShape own = *shape;
    own.style.lags &= may_lag(levels);
    own.has_interior &= shape_suits_interior(&own, levels);
    RingSchedule schedule = schedule_new(levels, &own.style);
    bool fits = ring_takes(levels) && ring_shape_fits(&own, &schedule, &gpu->limits);
    if (fits) {
        RingWork work = ring_work(&schedule);
        *design = estimate(gpu, wish, &own, &schedule, &work);
        ring_work_free(&work);
    }
    schedule_free(&schedule);
    levels_free(levels);
    return fits;
}
