#include "kernels/cpu/tiling.h"

#include "base/numbers.h"
#include "kernels/partial.h"

#include <math.h>
#include <stdlib.h>

// Costs in cycles. They only rank tilings, so their ratios are what matters.
static const double call_cycles = 200;      // one step, for one tick
static const double row_cycles = 15;        // starting a row in cache
static const double far_row_cycles = 200;   // starting part of a row in memory
static const double wall_cycles = 2.5;      // a cell beyond a wall on x
static const double copy_cycles = 3;        // a line, in cache
static const double fold_cycles = 8;        // a line
static const double run_cycles = 100;       // ending a run of a reduction
static const double crowding_cycles = 8;    // a line of a slice that no longer fits the first cache
static const double memory_cycles = 16;     // a line, for one core
static const double spill_cycles = 1.2;     // a line, for each doubling of scratch past the cache
static const double threads_cycles = 30000; // waking the team and waiting for it
static const double threads_per_channel = 8; // that fill the memory's bandwidth
static const double foreign_pages = 1.3;     // times the cost of a thread's own
static const double straggling = 0.15;       // of a tile: the wait for the slowest thread

typedef struct {
    const Pipeline *pipeline;
    const Machine *machine;
    int64_t size[AXES];
    bool periodic[AXES];
    int reach[AXES]; // the longest
    int64_t line;    // cells in one
    int64_t widest;  // bytes in a cell of scratch
    int buffers;     // read or written
    Tiling best;
} Search;

static double team_cycles(const Machine *machine) {
    return threads_cycles + 500.0 * machine->threads;
}

bool tiling_pays_for_threads(const Machine *machine, double cycles) {
    return cycles / machine->threads + team_cycles(machine) < cycles;
}

static int64_t tile_extent(const Tiling *tiling, int axis) {
    int64_t unit = axis == ALONG_X ? tiling->unit : 1, extent = box_extent(&tiling->box, axis);
    return least(extent, divide_up(divide_up(extent, unit), tiling->count[axis]) * unit);
}

Box tiling_tile(const Tiling *tiling, int64_t number) {
    Box tile = tiling->box;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t count = tiling->count[axis];
        if (count == 1)
            continue;
        int64_t unit = axis == ALONG_X ? tiling->unit : 1, index = number % count;
        int64_t units = divide_up(box_extent(&tile, axis), unit);
        int64_t each = units / count, longer = units % count;
        tile.begin[axis] += (index * each + least(index, longer)) * unit;
        tile.end[axis] = least(tile.end[axis], tile.begin[axis] + (each + (index < longer)) * unit);
        number /= count;
    }
    return tile;
}

static void lay_out_scratch(const Search *search, Tiling *tiling) {
    const Pipeline *pipeline = search->pipeline;
    for (int axis = 0; axis < AXES; axis++) {
        bool whole = tile_extent(tiling, axis) == search->size[axis];
        tiling->closed[axis] = !search->periodic[axis] || (whole && axis != ALONG_SLICES);
        if (axis != ALONG_SLICES)
            tiling->pad[axis] = whole ? search->reach[axis] : pipeline->margin[axis];
    }
    tiling->pad[0] = round_up(tiling->pad[0], search->line);
    tiling->pitch = round_up(tile_extent(tiling, 0), search->line) + 2 * tiling->pad[0];
    int64_t cells = tiling->pitch * (tile_extent(tiling, 1) + 2 * tiling->pad[1]);
    // An odd number of lines spreads the slices over the cache's sets.
    tiling->slice_bytes = (cells * search->widest / LINE_BYTES | 1) * LINE_BYTES;
    tiling->slice_count = 0;
    for (int i = 0; i < pipeline->window_count; i++)
        if (pipeline->windows[i].kind == WINDOW_SCRATCH && pipeline->windows[i].last_step >= 0)
            tiling->slice_count += window_slices(&pipeline->windows[i], tiling->tick);
}

// The bytes of scratch in use at once. A slice that is let go is the next to be taken.
static double live_bytes(const Search *search, const Tiling *tiling) {
    const Pipeline *pipeline = search->pipeline;
    int kept = 0, outputs = 1;
    for (int i = 0; i < pipeline->window_count; i++)
        if (pipeline->windows[i].kind != WINDOW_OUTPUT && pipeline->windows[i].last_step >= 0)
            kept += pipeline->windows[i].margin[ALONG_SLICES] - pipeline->windows[i].trail;
    for (int i = 0; i < pipeline->step_count; i++)
        outputs = (int)greatest(outputs, pipeline->steps[i].output_count);
    int64_t tick = least(tiling->tick, search->size[ALONG_SLICES]);
    return (double)tiling->slice_bytes * (double)(kept + tick * (2 * outputs + search->buffers));
}

// The mean extent of a step's work. A margin stops at a wall.
static double step_extent(const Search *search, const Tiling *tiling, const Step *step, int axis) {
    double margin = (double)round_up(step->margin[axis], axis == ALONG_X ? search->line : 1);
    double count = (double)tiling->count[axis];
    bool walled = tiling->closed[axis] && box_extent(&tiling->box, axis) == search->size[axis];
    return (double)tile_extent(tiling, axis) + 2 * margin * (count - walled) / count;
}

static double line_cycles(const Step *step, double spill) {
    if (step->kind != STEP_LOOP)
        return step->kind == STEP_COPY ? copy_cycles : step->kind == STEP_FOLD ? fold_cycles : 0;
    const Loop *loop = step->loop;
    double slices_read = 0;
    for (int i = 0; i < loop->input_count; i++)
        slices_read += 1 + 2.0 * loop->inputs[i].reach[ALONG_SLICES] / loop->jam;
    return 2 * loop->cycles + spill * slices_read + crowding_cycles * fmax(0, slices_read - 4);
}

static double tile_cycles(const Search *search, const Tiling *tiling) {
    const Pipeline *pipeline = search->pipeline;
    double threads = tiling->threaded ? search->machine->threads : 1;
    double cache = search->machine->cache_bytes, live = live_bytes(search, tiling);
    double spill = spill_cycles * fmax(0, log2(live / (0.8 * cache)));
    double grid_bytes = (double)box_cells(&tiling->box) * search->buffers * LINE_BYTES /
                        (double)search->line / threads;
    double memory = grid_bytes < cache ? 0 : memory_cycles * (1 + threads / threads_per_channel);
    // Threads touch pages first in slabs, as they cut the slowest axis here.
    if ((double)tiling->count[2] < fmin(threads, (double)search->size[2]))
        memory *= foreign_pages;
    double cycles = 0;
    for (const Step *step = pipeline->steps; step < pipeline->steps + pipeline->step_count;
         step++) {
        double width = step_extent(search, tiling, step, 0), per_row = row_cycles;
        double per_line = line_cycles(step, spill);
        if (step->kind == STEP_FOLD)
            per_row += run_cycles * ceil(width / SUM_RUN);
        for (int i = step->input_count; i < step->input_count + step->output_count; i++) {
            const Window *window = &pipeline->windows[step->windows[i]];
            per_line += window->kind == WINDOW_SCRATCH ? spill : memory;
            per_row += 2 * wall_cycles * window->reach[0] / (double)tiling->count[0];
            if (window->kind != WINDOW_SCRATCH && memory > 0 && tiling->count[0] > 1)
                per_row += far_row_cycles;
        }
        double slices = step_extent(search, tiling, step, 2);
        cycles += slices * step_extent(search, tiling, step, 1) *
                      (per_line * ceil(width / (double)search->line) + per_row) +
                  call_cycles * (ceil(slices / tiling->tick) + 1);
    }
    return cycles;
}

// Narrow slices are made many at a time, to spread the cost of a call.
static int choose_tick(const Search *search, const Tiling *tiling) {
    int64_t bytes = tile_extent(tiling, 0) * tile_extent(tiling, 1) * search->widest;
    int jam = search->pipeline->jam;
    return (int)least(search->size[2], jam * greatest(1, least(64, 8192 / bytes) / jam));
}

static Tiling evaluate(const Search *search, Tiling tiling) {
    lay_out_scratch(search, &tiling);
    int64_t count = tiling_count(&tiling), threads = search->machine->threads;
    double each = tile_cycles(search, &tiling);
    tiling.cycles = tiling.threaded ? each * ((double)divide_up(count, threads) + straggling) +
                                          team_cycles(search->machine)
                                    : each * (double)count;
    // An index along x is wrapped only once.
    if (!tiling.closed[0] && search->pipeline->margin[0] > search->size[0])
        tiling.cycles = INFINITY;
    return tiling;
}

static void consider(Search *search, Tiling tiling) {
    tiling.tick = choose_tick(search, &tiling);
    tiling = evaluate(search, tiling);
    if (!search->best.tick || tiling.cycles < search->best.cycles)
        search->best = tiling;
}

static void consider_slices(Search *search, Tiling tiling) {
    int64_t threads = search->machine->threads, slices = box_extent(&tiling.box, ALONG_SLICES);
    tiling.count[2] = 1;
    consider(search, tiling);
    tiling.threaded = true;
    for (int64_t cuts = 1; threads > 1 && cuts <= least(4 * threads, slices); cuts++) {
        tiling.count[2] = cuts;
        if (threads % cuts == 0 || cuts % threads == 0 || cuts == slices)
            consider(search, tiling);
    }
}

// The numbers of cuts worth trying: 1, 2, 3, 4, 6, 8, 12 and so on.
static int64_t more_cuts(int64_t cuts) {
    return cuts & (cuts - 1) ? cuts / 3 * 4 : cuts + divide_up(cuts, 2);
}

static void describe_pipeline(Search *search) {
    const Pipeline *pipeline = search->pipeline;
    for (int i = 0; i < pipeline->window_count; i++) {
        const Window *window = &pipeline->windows[i];
        search->buffers += window->kind != WINDOW_SCRATCH && window->last_step >= 0;
        search->widest = greatest(search->widest, (int64_t)type_size(window->type));
        for (int axis = 0; axis < AXES; axis++)
            search->reach[axis] = (int)greatest(search->reach[axis], window->reach[axis]);
    }
}

static Tiling start_search(Search *search, const Program *program, const Box *cells) {
    search->widest = (int64_t)type_size(program->precision);
    search->line = LINE_BYTES / search->widest;
    Tiling tiling = {.unit = search->pipeline->folded ? SUM_RUN : search->line};
    for (int axis = 0; axis < AXES; axis++) {
        int own = loop_axis(&program->grid, axis);
        search->size[own] = program->grid.size[axis];
        search->periodic[own] = program->grid.periodic[axis];
        tiling.box.begin[own] = cells->begin[axis];
        tiling.box.end[own] = cells->end[axis];
    }
    describe_pipeline(search);
    return tiling;
}

Tiling tiling_cut(const Program *program, const Pipeline *pipeline, const Machine *machine,
                  const Box *cells, const int64_t count[AXES], int tick) {
    Search search = {.pipeline = pipeline, .machine = machine};
    Tiling tiling = start_search(&search, program, cells);
    for (int axis = 0; axis < AXES; axis++)
        tiling.count[axis] =
            least(count[axis], divide_up(box_extent(&tiling.box, axis), axis ? 1 : tiling.unit));
    tiling.tick = tick;
    tiling.threaded = true;
    return evaluate(&search, tiling);
}

Tiling tiling_choose(const Program *program, const Pipeline *pipeline, const Machine *machine,
                     const Box *cells) {
    Search search = {.pipeline = pipeline, .machine = machine};
    Tiling tiling = start_search(&search, program, cells);
    // Rows are no longer than this, so that their length fits an int and scratch stays small.
    int64_t longest = greatest(1 << 16, 2 * (int64_t)pipeline->margin[0]);
    int64_t width = box_extent(&tiling.box, 0), rows = box_extent(&tiling.box, 1);
    int64_t fewest = divide_up(width, longest), units = divide_up(width, tiling.unit);
    for (int64_t x = 1; x == 1 || (fewest * x <= units && fewest * x * 128 <= width);
         x = more_cuts(x))
        for (int64_t y = 1; y <= rows; y = more_cuts(y)) {
            tiling.count[0] = fewest * x;
            tiling.count[1] = y;
            consider_slices(&search, tiling);
        }
    return search.best;
}
