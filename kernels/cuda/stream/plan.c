#include "kernels/cuda/stream/plan.h"

#include "base/numbers.h"
#include "base/ranks.h"

#include <math.h>

enum {
    MOST_REGISTERS = 255,
    UNROLLING_REGISTERS = 30, // of the estimate, which the simplest walks save if not unrolled
    SPILLED_REGISTERS = 65,   // that cost less than cutting a step into two passes
    MOST_THREADS = 1024,
    MOST_LEVELS = 16,
    MOST_CHUNKS = 7, // across a patch
    MOST_ROWS = 6,   // in a patch
    MOST_FLAT_CHUNKS = 2,
    MOST_FLAT_ROWS = 8,
    MOST_FLAT_LEVELS = 2,
    FLAT_CELLS = 64 << 10, // for each multiprocessor, beyond which no flat shape wins
    MOST_RING = 8,
    TRACED_LEVELS = 3,
    MOST_INSTRUCTIONS = 6000, // in a turn
    BLOCK_RESERVED_BYTES = 1024,
    LOADING_BYTES = 48 << 10, // in flight in a multiprocessor, which hides the latency of memory
};

// What a pass on a split grid adds for its halos and the launches at its edges.
static const double exchange_seconds = 2e-4;

// Where it is close, the estimate of a simpler plan counts as this much less.
static const double simpler_share = 0.92;

// From the second level on, each adds the same to a patch's work, so small flows tell it for all.
typedef struct {
    TurnWork traced[TRACED_LEVELS];
} Growth;

typedef struct {
    const GpuLimits *limits;
    const StreamJob *job;
    PlanGoal goal;
    int64_t slices; // of a typical rank, so that all ranks choose alike
    Candidate best;
    double best_seconds; // for goal.iterations
} Search;

static TurnWork trace_work(const StreamJob *job, const StreamShape *shape, unsigned walls) {
    StreamResults results;
    Flow flow;

    stream_results(job, shape, &results);
    flow_trace(&flow, job, shape, &results, walls);
    flow_schedule(&flow);
    TurnWork work = work_count(&flow, job);
    flow_free(&flow);
    return work;
}

// The ends of the walk are judged by one level.
static void weigh_ends(const StreamJob *job, Candidate *candidate) {
    candidate->end_instructions = candidate->end_registers = 1;
    if (stream_all_walls(job) == stream_side_walls(job))
        return;
    StreamShape shape = candidate->shape;
    shape.levels = 1;
    TurnWork side = trace_work(job, &shape, stream_side_walls(job));
    TurnWork end = trace_work(job, &shape, stream_all_walls(job));
    candidate->end_instructions = (end.instructions + 1) / (side.instructions + 1);
    candidate->end_registers = (end.registers + 1) / (side.registers + 1);
}

// Levels must come in rising order.
static TurnWork grow(Growth *growth, const StreamJob *job, const StreamShape *shape) {
    if (shape->levels <= TRACED_LEVELS)
        return growth->traced[shape->levels - 1] = trace_work(job, shape, stream_side_walls(job));
    const TurnWork *a = &growth->traced[TRACED_LEVELS - 2], *b = a + 1;
    double more = shape->levels - (TRACED_LEVELS - 1);
    return (TurnWork){a->instructions + more * (b->instructions - a->instructions),
                      a->code + more * (b->code - a->code),
                      a->floats + more * (b->floats - a->floats),
                      a->doubles + more * (b->doubles - a->doubles),
                      a->branches + more * (b->branches - a->branches),
                      a->shared_cycles + more * (b->shared_cycles - a->shared_cycles),
                      a->registers + more * (b->registers - a->registers),
                      a->delayed + more * (b->delayed - a->delayed),
                      a->longest_wait + more * (b->longest_wait - a->longest_wait),
                      a->seams + more * (b->seams - a->seams),
                      a->lag + more * (b->lag - a->lag)};
}

static int shared_bytes(const StreamJob *job, const Candidate *candidate) {
    return CHUNK_BYTES *
           stream_memory(job, &candidate->shape, candidate->results, (int)candidate->work.seams)
               .total;
}

static bool has_room(const GpuLimits *limits, const StreamJob *job, const Candidate *candidate) {
    int bytes = shared_bytes(job, candidate);
    return bytes <= limits->block_shared_bytes &&
           candidate->shape.resident * (bytes + BLOCK_RESERVED_BYTES) <= limits->shared_bytes;
}

static void count_results(const StreamJob *job, Candidate *candidate) {
    StreamResults results;
    stream_results(job, &candidate->shape, &results);
    candidate->results = results.count;
    candidate->stored = 0;
    for (int i = 0; i < results.count; i++)
        candidate->stored += results.stored[candidate->shape.stations - 1][i];
}

static bool lay_tiles(const StreamJob *job, Candidate *candidate) {
    for (int side = 0; side < 2; side++)
        candidate->tilings[side] = stream_tiling(job, &candidate->shape, side);
    return candidate->stored > 0 && candidate->tilings[0].count > 0 &&
           candidate->tilings[1].count > 0 && candidate->tilings[1].count <= 65535;
}

// The smallest shape for several stages in 2D. Without it, their temporaries go through memory.
static bool is_last_resort(const StreamJob *job, const StreamShape *shape) {
    return job->axis == 1 && job->sweep->stage_count > 1 && stream_depth(shape) == 1 &&
           shape->cells[0] == job->chunk_cells;
}

// Long chains of sums keep the compiler from running ahead to later levels, which takes registers.
static int register_limit(const StreamJob *job, const Candidate *candidate, bool cautious) {
    if (is_last_resort(job, &candidate->shape))
        return MOST_REGISTERS + SPILLED_REGISTERS;
    const TurnWork *work = &candidate->work;
    bool has_long_chains = work->floats + 2 * work->doubles >= 4 * work->registers;
    bool is_simple = job->input_count == 1 && job->reach[1] == 1 && candidate->shape.stations > 1 &&
                     !job->is_flat;
    return MOST_REGISTERS + (has_long_chains && is_simple && !cautious ? UNROLLING_REGISTERS : 0);
}

// Sets the most resident blocks that fit, and then a ring that keeps enough loads in flight.
static bool fill_multiprocessor(const GpuLimits *limits, const StreamJob *job,
                                Candidate *candidate) {
    StreamShape *shape = &candidate->shape;
    int threads = stream_block_threads(job, shape);
    int registers = cost_registers(job, candidate);
    if (registers > register_limit(job, candidate, false) || threads > MOST_THREADS)
        return false;
    candidate->may_spill = registers > MOST_REGISTERS && !is_last_resort(job, shape);
    if (registers > MOST_REGISTERS && !shape->unroll)
        shape->unroll = 1;
    registers = (int)round_up(least(registers, MOST_REGISTERS), 8);
    // Each of the four schedulers has its own quarter of the registers.
    int warps = (int)least(limits->registers / 4 / (registers * WARP) * 4, limits->threads / WARP);
    shape->resident = (int)least(least(warps, 32) * WARP / threads, limits->blocks);
    shape->ring = 2;
    while (shape->resident > 0 && !has_room(limits, job, candidate))
        shape->resident--;
    int slice_bytes = job->input_count * stream_station_threads(shape) * shape->cells[0] *
                      shape->cells[1] * (int)type_size(job->program->precision);
    while (job->axis >= 0 && shape->ring < MOST_RING &&
           (shape->ring - 2) * slice_bytes * shape->resident < LOADING_BYTES) {
        shape->ring++;
        if (!has_room(limits, job, candidate)) {
            shape->ring--;
            break;
        }
    }
    return shape->resident > 0;
}

static void consider(Search *search, Candidate candidate) {
    const StreamJob *job = search->job;
    if (!lay_tiles(job, &candidate) || !fill_multiprocessor(search->limits, job, &candidate))
        return;
    double pass = cost_divide(search->limits, job, &candidate, 0, search->slices).seconds;
    pass += job->split ? exchange_seconds : 0;
    int depth = stream_depth(&candidate.shape), levels = candidate.shape.levels;
    int64_t whole = search->goal.iterations / depth, left = search->goal.iterations % depth;
    // A shorter pass moves as many bytes. The last one may need a kernel of its own.
    double short_passes = (left >= levels) + (left % levels > 0) * 1.2;
    double seconds = pass * ((double)whole + 0.6 * short_passes + 0.4 * (double)left / depth);
    seconds *= depth == 1 ? simpler_share : 1;
    if (seconds < search->best_seconds) {
        search->best = candidate;
        search->best_seconds = seconds;
    }
}

static void consider_stations(Search *search, Candidate candidate, int stations) {
    candidate.shape.stations = stations;
    if (stream_depth(&candidate.shape) > search->goal.depth)
        return;
    count_results(search->job, &candidate);
    StreamShape *shape = &candidate.shape;
    if (search->job->sides < 2) {
        consider(search, candidate);
        return;
    }
    static const int warp_counts[] = {1, 4, 8, 12, 16, 20, 24, 32};
    for (size_t i = 0; i < COUNT_OF(warp_counts); i++)
        for (shape->threads[0] = 8; shape->threads[0] <= WARP; shape->threads[0] *= 2) {
            shape->threads[1] = warp_counts[i] * WARP / shape->threads[0];
            if (shape->cells[1] * shape->threads[1] > 1 || !search->job->is_flat)
                consider(search, candidate);
        }
}

// Tries a patch at every depth, in one station or in a chain of them.
static void search_levels(Search *search, int width, int height, bool chained) {
    const StreamJob *job = search->job;
    Candidate candidate = {
        .shape = {.cells = {width, height}, .threads = {WARP, 1}, .stations = chained ? 2 : 1}};
    // A chain of single levels makes any remainder, by leaving stations out.
    bool any_depth = search->goal.for_remainder && chained;
    int most = any_depth ? 1 : job->is_flat ? MOST_FLAT_LEVELS : MOST_LEVELS;
    most = (int)least(most, search->goal.depth / candidate.shape.stations);
    Growth growth = {0};
    weigh_ends(job, &candidate);
    for (candidate.shape.levels = 1; candidate.shape.levels <= most; candidate.shape.levels++) {
        candidate.work = grow(&growth, job, &candidate.shape);
        if (cost_registers(job, &candidate) >
                register_limit(job, &candidate, search->goal.cautious) ||
            candidate.work.instructions > MOST_INSTRUCTIONS)
            return;
        if (any_depth)
            consider_stations(search, candidate, (int)least(search->goal.depth, MAX_STATIONS));
        else if (!chained)
            consider_stations(search, candidate, 1);
        else if (job->is_flat)
            for (int stations = 2; stations <= MAX_STATIONS; stations++)
                consider_stations(search, candidate, stations);
        else // counts that load the four schedulers evenly
            for (int stations = 2; stations <= 8; stations *= 2)
                consider_stations(search, candidate, stations);
    }
}

static void search_patches(Search *search, bool chained) {
    bool is_3d = search->job->program->grid.dimensions == 3;
    // Six chunks would share banks.
    for (int chunks = 1; chunks <= (is_3d ? 1 : MOST_CHUNKS); chunks += chunks == 5 ? 2 : 1)
        for (int rows = 1; rows <= (is_3d ? MOST_ROWS : 1); rows += rows < 4 ? 1 : 2)
            search_levels(search, chunks * search->job->chunk_cells, rows, chained);
}

static void search_flat(Search *search) {
    const StreamJob *walking = search->job;
    StreamJob flat = stream_job_for(walking, &(StreamShape){.cells = {1, 2}, .threads = {1, 1}});
    search->job = &flat;
    for (int chunks = 1; chunks <= MOST_FLAT_CHUNKS; chunks++)
        for (int rows = 1; rows <= MOST_FLAT_ROWS; rows++)
            search_levels(search, chunks * flat.chunk_cells, rows, true);
    search->job = walking;
}

static double unfused_seconds(const Search *search) {
    const StreamJob *job = search->job;
    Box box = grid_box(&job->program->grid);
    TurnWork work = trace_work(
        job, &(StreamShape){.cells = {job->chunk_cells, 1}, .levels = 1, .stations = 1}, 0);
    work.instructions /= job->chunk_cells;
    work.floats /= job->chunk_cells;
    work.doubles /= job->chunk_cells;
    double cells = (double)box_cells(&box) / (job->axis < 0 ? 1 : ranks_count());
    double step =
        cost_unfused(search->limits, job, &work, cells) + (job->split ? exchange_seconds : 0);
    return step * (double)search->goal.iterations;
}

bool plan_choose(const GpuLimits *limits, const StreamJob *job, PlanGoal goal, Candidate *chosen,
                 Text *why_not) {
    const Grid *grid = &job->program->grid;
    Search search = {.limits = limits, .job = job, .goal = goal, .best_seconds = INFINITY};
    search.goal.iterations = greatest(goal.iterations, 1);
    search.goal.depth = (int)least(goal.depth, search.goal.iterations);
    search.slices = divide_up(grid->size[grid_slab_axis(grid)], ranks_count());
    if (grid->dimensions == 2)
        search_patches(&search, true);
    if (grid->dimensions == 2 && !job->split &&
        grid->size[0] * grid->size[1] / limits->multiprocessors <= FLAT_CELLS)
        search_flat(&search);
    if (!goal.for_remainder || isinf(search.best_seconds))
        search_patches(&search, false);
    *chosen = search.best;
    if (isinf(search.best_seconds)) {
        text_add(why_not, "what a step keeps of its neighbours does not fit on a multiprocessor");
        return false;
    }
    double general_share = simpler_share * (stream_depth(&chosen->shape) == 1 ? simpler_share : 1);
    if (!goal.for_remainder && general_share * unfused_seconds(&search) < search.best_seconds) {
        text_add(why_not, "a kernel for each stage is estimated to be quicker");
        return false;
    }
    return true;
}

static bool within(int value, int low, int high) {
    return value >= low && value <= high;
}

bool plan_adopt(const GpuLimits *limits, const StreamJob *walking, const StreamShape *shape,
                Candidate *chosen) {
    const StreamJob shaped = stream_job_for(walking, shape), *job = &shaped;
    int dimensions = job->program->grid.dimensions, lanes = shape->threads[0];
    bool has_rows = job->sides == 2;
    if ((job->is_flat && (job->split || shape->stations < 2)) ||
        shape->cells[0] % job->chunk_cells != 0 ||
        !within(shape->cells[0] / job->chunk_cells, 1, MOST_CHUNKS) ||
        shape->cells[0] / job->chunk_cells * shape->cells[1] > 32 ||
        !within(shape->cells[1], 1, has_rows ? MOST_FLAT_ROWS : 1) ||
        !(lanes == WARP || (has_rows && (lanes == 8 || lanes == 16))) ||
        !within(shape->threads[1], 1, has_rows ? MOST_THREADS / lanes : 1) ||
        stream_station_threads(shape) % WARP != 0 || !within(shape->levels, 1, MOST_LEVELS) ||
        !within(shape->stations, 1, dimensions == 2 ? MAX_STATIONS : 1) ||
        !(shape->ring == 0 || within(shape->ring, 2, 2 * MOST_RING)) ||
        !within(shape->resident, 0, limits->blocks) || !within(shape->unroll, 0, MOST_LEVELS))
        return false;
    *chosen = (Candidate){.shape = *shape, .work = trace_work(job, shape, stream_side_walls(job))};
    weigh_ends(job, chosen);
    count_results(job, chosen);
    if (!lay_tiles(job, chosen) || !(fill_multiprocessor(limits, job, chosen) || shape->resident))
        return false;
    chosen->shape.resident = shape->resident ? shape->resident : chosen->shape.resident;
    chosen->shape.ring = shape->ring ? shape->ring : (int)greatest(chosen->shape.ring, 2);
    return has_room(limits, job, chosen);
}
