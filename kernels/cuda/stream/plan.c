#include "kernels/cuda/stream/plan.h"

#include "base/numbers.h"

#include <math.h>

enum {
    MOST_REGISTERS = 255,
    UNROLLING_REGISTERS = 30, // of the estimate, which the simplest marches save if not unrolled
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
    MOST_INSTRUCTIONS = 6000, // in a trip
    BLOCK_RESERVED_BYTES = 1024,
    LOADING_BYTES = 48 << 10, // in flight in a multiprocessor, which hides the latency of memory
};

// Where it is close, the estimate of a simpler plan counts as this much less.
static const double simpler_share = 0.92;

// From the second level on, each adds the same to a patch's work, so small flows tell it for all.
typedef struct {
    TripWork traced[TRACED_LEVELS];
} Growth;

typedef struct {
    const GpuLimits *limits;
    const StreamJob *job;
    PlanGoal goal;
    Design *best;
    int count;
} Search;

static TripWork trace_work(const StreamJob *job, const StreamShape *shape, unsigned walls) {
    StreamResults results;
    Flow flow;

    stream_results(job, shape, &results);
    flow_trace(&flow, job, shape, &results, walls);
    flow_schedule(&flow);
    TripWork work = work_count(&flow, job);
    flow_free(&flow);
    return work;
}

// The ends of the march are judged by one level.
static void weigh_ends(const StreamJob *job, Design *design) {
    design->end_instructions = design->end_registers = 1;
    if (stream_all_walls(job) == stream_side_walls(job))
        return;
    StreamShape shape = design->shape;
    shape.levels = 1;
    TripWork side = trace_work(job, &shape, stream_side_walls(job));
    TripWork end = trace_work(job, &shape, stream_all_walls(job));
    design->end_instructions = (end.instructions + 1) / (side.instructions + 1);
    design->end_registers = (end.registers + 1) / (side.registers + 1);
}

// Levels must come in rising order.
static TripWork grow(Growth *growth, const StreamJob *job, const StreamShape *shape) {
    if (shape->levels <= TRACED_LEVELS)
        return growth->traced[shape->levels - 1] = trace_work(job, shape, stream_side_walls(job));
    const TripWork *a = &growth->traced[TRACED_LEVELS - 2], *b = a + 1;
    double more = shape->levels - (TRACED_LEVELS - 1);
    return (TripWork){a->instructions + more * (b->instructions - a->instructions),
                      a->code + more * (b->code - a->code),
                      a->floats + more * (b->floats - a->floats),
                      a->doubles + more * (b->doubles - a->doubles),
                      a->branches + more * (b->branches - a->branches),
                      a->shared_cycles + more * (b->shared_cycles - a->shared_cycles),
                      a->registers + more * (b->registers - a->registers),
                      a->delayed + more * (b->delayed - a->delayed),
                      a->longest_wait + more * (b->longest_wait - a->longest_wait),
                      a->halo_rows + more * (b->halo_rows - a->halo_rows),
                      a->lag + more * (b->lag - a->lag)};
}

static int shared_bytes(const StreamJob *job, const Design *design) {
    return CHUNK_BYTES *
           stream_memory(job, &design->shape, design->results, (int)design->work.halo_rows).total;
}

static bool has_room(const GpuLimits *limits, const StreamJob *job, const Design *design) {
    int bytes = shared_bytes(job, design);
    return bytes <= limits->block_shared_bytes &&
           design->shape.resident * (bytes + BLOCK_RESERVED_BYTES) <= limits->shared_bytes;
}

static void count_results(const StreamJob *job, Design *design) {
    StreamResults results;
    stream_results(job, &design->shape, &results);
    design->results = results.count;
    design->stored = 0;
    for (int i = 0; i < results.count; i++)
        design->stored += results.stored[design->shape.pipe_stages - 1][i];
}

static bool lay_tiles(const StreamJob *job, Design *design) {
    for (int side = 0; side < 2; side++)
        design->tilings[side] = stream_tiling(job, &design->shape, side);
    return design->stored > 0 && design->tilings[0].count > 0 && design->tilings[1].count > 0 &&
           design->tilings[1].count <= 65535;
}

// The smallest shape for several stages in 2D. Without it, their temporaries go through memory.
static bool is_last_resort(const StreamJob *job, const StreamShape *shape) {
    return job->axis == 1 && job->sweep->stage_count > 1 && stream_depth(shape) == 1 &&
           shape->cells[0] == job->chunk_cells;
}

// Long chains of sums keep the compiler from running ahead to later levels, which takes registers.
static int register_limit(const StreamJob *job, const Design *design, bool cautious) {
    if (is_last_resort(job, &design->shape))
        return MOST_REGISTERS + SPILLED_REGISTERS;
    const TripWork *work = &design->work;
    bool has_long_chains = work->floats + 2 * work->doubles >= 4 * work->registers;
    bool is_simple = job->input_count == 1 && job->reach[1] == 1 && design->shape.pipe_stages > 1 &&
                     !job->is_flat;
    return MOST_REGISTERS + (has_long_chains && is_simple && !cautious ? UNROLLING_REGISTERS : 0);
}

// Sets the most resident blocks that fit, and then a ring that keeps enough loads in flight.
static bool fill_multiprocessor(const GpuLimits *limits, const StreamJob *job, Design *design) {
    StreamShape *shape = &design->shape;
    int threads = stream_block_threads(job, shape);
    int registers = cost_registers(job, design);
    if (registers > register_limit(job, design, false) || threads > MOST_THREADS)
        return false;
    design->may_spill = registers > MOST_REGISTERS && !is_last_resort(job, shape);
    if (registers > MOST_REGISTERS && !shape->unroll)
        shape->unroll = 1;
    registers = (int)round_up(least(registers, MOST_REGISTERS), 8);
    // Each of the four schedulers has its own quarter of the registers.
    int warps = (int)least(limits->registers / 4 / (registers * WARP) * 4, limits->threads / WARP);
    shape->resident = (int)least(least(warps, 32) * WARP / threads, limits->blocks);
    shape->ring = 2;
    while (shape->resident > 0 && !has_room(limits, job, design))
        shape->resident--;
    int slice_bytes = job->input_count * stream_stage_threads(shape) * shape->cells[0] *
                      shape->cells[1] * (int)type_size(job->program->precision);
    while (job->axis >= 0 && shape->ring < MOST_RING &&
           (shape->ring - 2) * slice_bytes * shape->resident < LOADING_BYTES) {
        shape->ring++;
        if (!has_room(limits, job, design)) {
            shape->ring--;
            break;
        }
    }
    return shape->resident > 0;
}

static double rank_of(const Design *design) {
    return design->seconds * (stream_depth(&design->shape) == 1 ? simpler_share : 1);
}

static void consider(Search *search, Design design) {
    const StreamJob *job = search->job;
    if (!lay_tiles(job, &design) || !fill_multiprocessor(search->limits, job, &design))
        return;
    double pass = cost_divide(search->limits, job, &design, &job->setup->typical).seconds;
    pass += exchange_seconds(&search->goal.exchange, stream_depth(&design.shape));
    int depth = stream_depth(&design.shape), levels = design.shape.levels;
    int64_t whole = search->goal.iterations / depth, left = search->goal.iterations % depth;
    // A shorter pass moves as many bytes. The last one may need a kernel of its own.
    double short_passes = (left >= levels) + (left % levels > 0) * 1.2;
    double seconds = pass * ((double)whole + 0.6 * short_passes + 0.4 * (double)left / depth);
    design.seconds = seconds / (double)search->goal.iterations;
    search->count += search->count < MOST_DESIGNS;
    int at = search->count - 1;
    if (search->best[at].seconds > 0 && rank_of(&design) >= rank_of(&search->best[at]))
        return;
    for (; at > 0 && rank_of(&design) < rank_of(&search->best[at - 1]); at--)
        search->best[at] = search->best[at - 1];
    search->best[at] = design;
}

static void consider_pipe_stages(Search *search, Design design, int pipe_stages) {
    design.shape.pipe_stages = pipe_stages;
    if (stream_depth(&design.shape) > search->goal.depth)
        return;
    count_results(search->job, &design);
    StreamShape *shape = &design.shape;
    if (search->job->sides < 2) {
        consider(search, design);
        return;
    }
    static const int warp_counts[] = {1, 4, 8, 12, 16, 20, 24, 32};
    for (size_t i = 0; i < COUNT_OF(warp_counts); i++)
        for (shape->threads[0] = 8; shape->threads[0] <= WARP; shape->threads[0] *= 2) {
            shape->threads[1] = warp_counts[i] * WARP / shape->threads[0];
            if (shape->cells[1] * shape->threads[1] > 1 || !search->job->is_flat)
                consider(search, design);
        }
}

// Tries a patch at every depth, in one pipeline stage or in a chain of them. Returns false if it is
// too large for even one level.
static bool search_levels(Search *search, int width, int height, bool chained) {
    const StreamJob *job = search->job;
    Design design = {
        .shape = {.cells = {width, height}, .threads = {WARP, 1}, .pipe_stages = chained ? 2 : 1}};
    // A chain of single levels makes any remainder, by leaving pipeline stages out.
    bool any_depth = search->goal.for_remainder && chained;
    int most = any_depth ? 1 : job->is_flat ? MOST_FLAT_LEVELS : MOST_LEVELS;
    most = (int)least(most, search->goal.depth / design.shape.pipe_stages);
    Growth growth = {0};
    for (design.shape.levels = 1; design.shape.levels <= most; design.shape.levels++) {
        design.work = grow(&growth, job, &design.shape);
        if (cost_registers(job, &design) > register_limit(job, &design, search->goal.cautious) ||
            design.work.instructions > MOST_INSTRUCTIONS)
            return design.shape.levels > 1;
        if (design.shape.levels == 1)
            weigh_ends(job, &design);
        if (any_depth)
            consider_pipe_stages(search, design, (int)least(search->goal.depth, MAX_PIPE_STAGES));
        else if (!chained)
            consider_pipe_stages(search, design, 1);
        else if (job->is_flat)
            for (int pipe_stages = 2; pipe_stages <= MAX_PIPE_STAGES; pipe_stages++)
                consider_pipe_stages(search, design, pipe_stages);
        else // counts that load the four schedulers evenly
            for (int pipe_stages = 2; pipe_stages <= 8; pipe_stages *= 2)
                consider_pipe_stages(search, design, pipe_stages);
    }
    return true;
}

static void search_patches(Search *search, bool chained) {
    bool is_3d = search->job->program->grid.dimensions == 3;
    // Six chunks would share banks.
    for (int chunks = 1; chunks <= (is_3d ? 1 : MOST_CHUNKS); chunks += chunks == 5 ? 2 : 1)
        for (int rows = 1; rows <= (is_3d ? MOST_ROWS : 1); rows += rows < 4 ? 1 : 2)
            if (!search_levels(search, chunks * search->job->chunk_cells, rows, chained))
                return;
}

static void search_flat(Search *search) {
    const StreamJob *marching = search->job;
    StreamJob flat = stream_job_for(marching, &(StreamShape){.cells = {1, 2}, .threads = {1, 1}});
    search->job = &flat;
    for (int chunks = 1; chunks <= MOST_FLAT_CHUNKS; chunks++)
        for (int rows = 1; rows <= MOST_FLAT_ROWS; rows++)
            if (!search_levels(search, chunks * flat.chunk_cells, rows, true))
                break;
    search->job = marching;
}

int plan_choose(const GpuLimits *limits, const StreamJob *job, PlanGoal goal,
                Design chosen[MOST_DESIGNS]) {
    memset(chosen, 0, MOST_DESIGNS * sizeof *chosen);
    const Grid *grid = &job->program->grid;
    Search search = {.limits = limits, .job = job, .goal = goal, .best = chosen};
    search.goal.iterations = greatest(goal.iterations, 1);
    search.goal.depth = (int)least(goal.depth, search.goal.iterations);
    if (grid->dimensions == 2)
        search_patches(&search, true);
    if (grid->dimensions == 2 && !job->setup->cut &&
        grid->size[0] * grid->size[1] / limits->multiprocessors <= FLAT_CELLS)
        search_flat(&search);
    if (!goal.for_remainder || search.count == 0)
        search_patches(&search, false);
    return search.count;
}

static bool within(int value, int low, int high) {
    return value >= low && value <= high;
}

bool plan_adopt(const GpuLimits *limits, const StreamJob *marching, const StreamShape *shape,
                Design *chosen) {
    const StreamJob shaped = stream_job_for(marching, shape), *job = &shaped;
    int dimensions = job->program->grid.dimensions, lanes = shape->threads[0];
    bool has_rows = job->sides == 2;
    if ((job->is_flat && (job->setup->cut || shape->pipe_stages < 2)) ||
        shape->cells[0] % job->chunk_cells != 0 ||
        !within(shape->cells[0] / job->chunk_cells, 1, MOST_CHUNKS) ||
        shape->cells[0] / job->chunk_cells * shape->cells[1] > 32 ||
        !within(shape->cells[1], 1, has_rows ? MOST_FLAT_ROWS : 1) ||
        !(lanes == WARP || (has_rows && (lanes == 8 || lanes == 16))) ||
        !within(shape->threads[1], 1, has_rows ? MOST_THREADS / lanes : 1) ||
        stream_stage_threads(shape) % WARP != 0 || !within(shape->levels, 1, MOST_LEVELS) ||
        !within(shape->pipe_stages, 1, dimensions == 2 ? MAX_PIPE_STAGES : 1) ||
        !(shape->ring == 0 || within(shape->ring, 2, 2 * MOST_RING)) ||
        !within(shape->resident, 0, limits->blocks) || !within(shape->unroll, 0, MOST_LEVELS))
        return false;
    *chosen = (Design){.shape = *shape, .work = trace_work(job, shape, stream_side_walls(job))};
    weigh_ends(job, chosen);
    count_results(job, chosen);
    if (!lay_tiles(job, chosen) || !(fill_multiprocessor(limits, job, chosen) || shape->resident))
        return false;
    chosen->shape.resident = shape->resident ? shape->resident : chosen->shape.resident;
    chosen->shape.ring = shape->ring ? shape->ring : (int)greatest(chosen->shape.ring, 2);
    return has_room(limits, job, chosen);
}
