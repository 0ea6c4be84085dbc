#include "kernels/cpu/cost.h"

#include "kernels/partial.h"

#include <math.h>
#include <stdlib.h>

// Costs in cycles. They only rank plans, so their ratios are what matters.
static const double call_cycles = 200;       // one stage, for one round
static const double row_cycles = 15;         // starting a row in cache
static const double pointer_cycles = 6;      // and each of a loop's pointers
static const double far_row_cycles = 200;    // starting part of a row in memory
static const double ghost_cycles = 2.5;      // a ghost cell along x
static const double copy_cycles = 2;         // a line
static const double fold_cycles = 8;         // a line
static const double run_cycles = 100;        // ending a run of a reduction
static const double near_cycles = 1;         // a line from the core's own cache
static const double far_cycles = 2;          // a line from the last cache
static const double memory_cycles = 16;      // a line, for one core
static const double bypass_share = 0.3;      // of that, for a store past the caches
static const double unhidden_share = 0.5;    // of the lesser of computing and waiting for memory
static const double threads_cycles = 30000;  // waking the team and waiting for it
static const double threads_per_channel = 8; // that fill the memory's bandwidth
static const double foreign_pages = 1.3;     // times the cost of a thread's own
static const double straggling = 0.15;       // of a tile: the wait for the slowest thread

static const double most_scratch_bytes = 256 << 20;

// With more rows than this in a loop, nothing fetches them ahead from the last cache.
static const double crowded_rows = 100;

// Rows this long stream from there almost as fast as from the core's own cache.
static const double long_row_bytes = 4096;

// What a stage does for one line of cells, whatever the tiling. Counts are of lines.
typedef struct {
    double cycles, row_cycles, ghosts;
    double own;            // read in its own slice, or written
    double aged;           // of those, the ones that were not made in this round
    double others;         // read in other slices
    double rows;           // read or written in all
    double loaded, stored; // in buffers
    int unroll;
} Work;

typedef struct {
    const Program *program;
    const Pipeline *pipeline;
    const Machine *machine;
    int64_t size[AXES], line;
    Work *work;     // by stage
    double buffers; // read or written
    double held;    // slices that wait from one round to the next
    double widest;  // the most outputs of a stage
} Model;

static double team_cycles(const Machine *machine) {
    return threads_cycles + 500.0 * machine->threads;
}

bool cost_pays_for_threads(const Machine *machine, double cycles) {
    return cycles / machine->threads + team_cycles(machine) < cycles;
}

// Of the grid's cells, those that a window holds.
static double stored_share(const Program *program, const Window *window) {
    if (window->packing == PLAIN_FIELD)
        return 1;
    Box grid = grid_box(&program->grid), stored = field_stored_box(program, window->packing, &grid);
    return (double)box_cells(&stored) / (double)box_cells(&grid);
}

static Work find_work(const Model *model, const PipeStage *stage) {
    const Loop *loop = stage->kind == PIPE_LOOP ? stage->loop : NULL;
    Work work = {.row_cycles = stage->kind == PIPE_INPUT ? 0 : row_cycles,
                 .unroll = loop ? loop->unroll : 1};
    double share = 1;
    for (int i = 0; i < stage->input_count + stage->output_count; i++) {
        const Window *window = &model->pipeline->windows[stage->windows[i]];
        share = stored_share(model->program, window);
        if (stage->kind == PIPE_INPUT) {
            work.loaded = share;
            break;
        }
        Footprint reads = loop && i < stage->input_count ? loop->inputs[i].reads : (Footprint){0};
        work.own += share;
        work.rows += share * (loop && i < stage->input_count ? loop->inputs[i].rows : 1);
        work.others += reads.high[ALONG_SLICES] - reads.low[ALONG_SLICES];
        if (window->kind == WINDOW_OUTPUT)
            work.stored += share;
        else if (i >= stage->input_count)
            work.ghosts += window->ghosts.high[ALONG_X] - window->ghosts.low[ALONG_X];
        else if (window->kind == WINDOW_INPUT ||
                 window->lead > stage->lead + reads.high[ALONG_SLICES])
            work.aged += share;
    }
    if (loop) {
        work.cycles = loop->cycles * model->machine->vectors_in_line;
        work.row_cycles += pointer_cycles * (work.own + work.others / work.unroll);
    } else if (stage->kind != PIPE_INPUT) {
        work.cycles = stage->kind == PIPE_COPY ? copy_cycles * share : fold_cycles;
    }
    return work;
}

static Model open_model(const Program *program, const Pipeline *pipeline, const Machine *machine) {
    Model model = {program, pipeline, machine,
                   .line = LINE_BYTES / (int64_t)type_size(program->precision),
                   .work = memory_new((size_t)pipeline->stage_count, sizeof(Work))};
    for (int axis = 0; axis < AXES; axis++)
        model.size[loop_axis(&program->grid, axis)] = program->grid.size[axis];
    for (int i = 0; i < pipeline->stage_count; i++) {
        model.work[i] = find_work(&model, &pipeline->stages[i]);
        model.widest = fmax(model.widest, model.work[i].own);
    }
    for (int i = 0; i < pipeline->window_count; i++) {
        const Window *window = &pipeline->windows[i];
        if (!window_is_used(window))
            continue;
        double share = stored_share(program, window);
        model.buffers += window->kind != WINDOW_SCRATCH ? share : 0;
        model.held += window->kind != WINDOW_OUTPUT ? share * (window->lead - window->oldest) : 0;
    }
    return model;
}

// The share of loads that miss a cache, when this many bytes are used in turn.
static double miss_share(double bytes, double cache_bytes) {
    return fmin(1, fmax(0, (bytes / cache_bytes - 0.6) / 0.9));
}

// The mean extent of a stage's work. A halo stops at a wall.
static double stage_extent(const Model *model, const Tiling *tiling, const PipeStage *stage,
                           int axis, double extent) {
    int64_t unit = axis == ALONG_X ? model->line : 1;
    int64_t halo = round_up(-stage->halo.low[axis], unit) + round_up(stage->halo.high[axis], unit);
    int64_t beyond =
        round_up(-stage->beyond.low[axis], unit) + round_up(stage->beyond.high[axis], unit);
    bool walled = tiling->closed[axis] && box_extent(&tiling->box, axis) == model->size[axis];
    return extent + (double)halo -
           (walled ? (double)(halo - beyond) / (double)tiling->count[axis] : 0);
}

// Cycles for a line, but for the buffers' way to and from memory. `live` is the bytes in use.
static double line_cycles(const Model *model, const Tiling *tiling, const Work *work, double live) {
    const Machine *machine = model->machine;
    double slice = (double)tiling->slice_bytes, batch = tiling->batch;
    double unrolled = work->others / work->unroll;
    double row_bytes = (double)tiling->pitch * LINE_BYTES / (double)model->line;
    double near = work->own + unrolled;
    near += fmax(0, work->rows - work->own - work->others) *
            miss_share(work->rows * row_bytes, machine->first_bytes);
    double waited = work->aged + work->others / batch; // since the round before
    double far =
        miss_share(live, machine->near_bytes) * waited +
        miss_share(slice * (work->own * batch + work->others), machine->near_bytes) *
            (work->own - work->aged) +
        miss_share(slice * (work->own * work->unroll + work->others), machine->near_bytes) *
            fmax(0, unrolled - work->others / batch);
    // What is prefetched for a long round is gone again before it is read.
    if (tiling->from_memory)
        far +=
            2 * work->loaded * miss_share(2 * slice * batch * model->buffers, machine->near_bytes);
    far *= work->rows > crowded_rows ? 2 : row_bytes >= long_row_bytes ? 0.15 : 1;
    return work->cycles + near_cycles * near + far_cycles * far +
           0.5 * memory_cycles * miss_share(live, machine->far_bytes) * waited;
}

static double tile_cycles(const Model *model, const Tiling *tiling) {
    const Pipeline *pipeline = model->pipeline;
    double threads = tiling->threaded ? model->machine->threads : 1;
    double batch = (double)least(tiling->batch, model->size[ALONG_SLICES]);
    // A slice that is released is the next to be taken.
    double live =
        (double)tiling->slice_bytes * (model->held + batch * (model->widest + model->buffers));
    double memory = tiling->from_memory  ? memory_cycles * (1 + threads / threads_per_channel)
                    : tiling->prefetches ? 2 * far_cycles
                                         : 0;
    // Threads touch pages first in slabs, as they cut the slowest axis here.
    if ((double)tiling->count[2] < fmin(threads, (double)model->size[2]))
        memory *= foreign_pages;
    double extents[AXES], computing = 0, waiting = 0;
    for (int axis = 0; axis < AXES; axis++)
        extents[axis] = (double)tiling_extent(tiling, axis);
    for (int i = 0; i < pipeline->stage_count; i++) {
        const PipeStage *stage = &pipeline->stages[i];
        const Work *work = &model->work[i];
        double width = stage_extent(model, tiling, stage, 0, extents[0]);
        double slices = stage_extent(model, tiling, stage, 2, extents[2]);
        double rows = slices * stage_extent(model, tiling, stage, 1, extents[1]);
        double lines = ceil(width / (double)model->line);
        double per_row = work->row_cycles + ghost_cycles * work->ghosts / (double)tiling->count[0];
        if (stage->kind == PIPE_FOLD)
            per_row += run_cycles * ceil(width / SUM_RUN);
        computing += rows * (lines * line_cycles(model, tiling, work, live) + per_row) +
                     call_cycles * (ceil(slices / tiling->batch) + 1);
        waiting += rows * lines * memory *
                   (work->loaded + work->stored * (tiling->from_memory ? bypass_share : 1));
        if (tiling->from_memory && tiling->count[0] > 1)
            waiting += rows * far_row_cycles * (work->loaded + work->stored);
    }
    return fmax(computing, waiting) + unhidden_share * fmin(computing, waiting);
}

static void consider(const Model *model, Tiling tiling, int64_t slabs, Tiling *best) {
    tiling.count[2] = slabs;
    int64_t count = tiling_count(&tiling), threads = model->machine->threads;
    double each = tile_cycles(model, &tiling);
    tiling.cycles = tiling.threaded ? each * ((double)divide_up(count, threads) + straggling) +
                                          team_cycles(model->machine)
                                    : each * (double)count;
    if (tiling.cycles < best->cycles)
        *best = tiling;
}

static Tiling fit_shape(const Model *model, const Box *cells, TileShape shape) {
    Tiling tiling = tiling_start(model->program, model->pipeline, cells);
    tiling_cut(&tiling, model->program, model->pipeline, shape, 1);
    double bytes = (double)box_cells(cells) * model->buffers * LINE_BYTES / (double)model->line;
    tiling.prefetches = bytes > model->machine->near_bytes * model->machine->threads;
    tiling.from_memory = bytes > model->machine->whole_bytes;
    Tiling best = tiling;
    best.cycles = INFINITY;
    if (!isfinite(tiling.cycles) ||
        (double)tiling.slice_bytes * (double)tiling.slice_count > most_scratch_bytes)
        return best;
    consider(model, tiling, 1, &best);
    tiling.threaded = true;
    int64_t threads = model->machine->threads, slices = box_extent(&tiling.box, ALONG_SLICES);
    for (int64_t slabs = 1; threads > 1 && slabs <= least(4 * threads, slices); slabs++)
        if (threads % slabs == 0 || slabs % threads == 0 || slabs == slices)
            consider(model, tiling, slabs, &best);
    return best;
}

Tiling cost_fit_shape(const Program *program, const Pipeline *pipeline, const Machine *machine,
                      const Box *cells, TileShape shape) {
    Model model = open_model(program, pipeline, machine);
    Tiling tiling = fit_shape(&model, cells, shape);
    free(model.work);
    return tiling;
}

// Returns the new count of `best`.
static int insert(const Tiling *tiling, Tiling *best, int count, int most) {
    TileShape shape = tiling_shape(tiling);
    for (int i = 0; i < count; i++) {
        TileShape known = tiling_shape(&best[i]);
        if (known.width == shape.width && known.rows == shape.rows && known.batch == shape.batch)
            return count;
    }
    if (!isfinite(tiling->cycles) || (count == most && best[most - 1].cycles <= tiling->cycles))
        return count;
    int at = count < most ? count++ : most - 1;
    for (; at > 0 && best[at - 1].cycles > tiling->cycles; at--)
        best[at] = best[at - 1];
    best[at] = *tiling;
    return count;
}

// The numbers of cuts worth trying: 1, 2, 3, 4, 6, 8, 12 and so on.
static int64_t more_cuts(int64_t cuts) {
    return cuts & (cuts - 1) ? cuts / 3 * 4 : cuts + divide_up(cuts, 2);
}

// Narrow slices are made many at a time, to spread the cost of a call.
static int least_batch(const Model *model, TileShape shape) {
    int64_t bytes = shape.width * shape.rows * LINE_BYTES / model->line;
    int unroll = model->pipeline->unroll;
    return (int)least(
        model->size[2],
        unroll * greatest(1, least(64, (int64_t)model->machine->first_bytes / 3 / bytes) / unroll));
}

int cost_rank_shapes(const Program *program, const Pipeline *pipeline, const Machine *machine,
                     const Box *cells, Tiling *best, int most) {
    enum { LARGEST_BATCH = 8, NARROWEST = 128 };
    Model model = open_model(program, pipeline, machine);
    Tiling whole = tiling_start(program, pipeline, cells);
    // Rows are no longer than this, so that their length fits an int and scratch stays small.
    int64_t longest = greatest(1 << 16, 2 * (int64_t)footprint_reach(&pipeline->halo, 0));
    int64_t width = box_extent(&whole.box, 0), rows = box_extent(&whole.box, 1);
    int64_t fewest = divide_up(width, longest), units = divide_up(width, whole.unit);
    int count = 0;
    for (int64_t x = 1; x == 1 || (fewest * x <= units && fewest * x * NARROWEST <= width);
         x = more_cuts(x))
        for (int64_t y = 1; y <= rows; y = more_cuts(y)) {
            TileShape shape = {divide_up(width, fewest * x), .rows = divide_up(rows, y)};
            shape.batch = least_batch(&model, shape);
            do {
                Tiling tiling = fit_shape(&model, cells, shape);
                count = insert(&tiling, best, count, most);
                shape.batch *= 2;
            } while (rows > 1 && shape.batch <= least(LARGEST_BATCH, model.size[2]));
        }
    free(model.work);
    return count;
}
