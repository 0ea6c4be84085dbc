#include "kernels/cuda/stream/cost.h"

#include "base/numbers.h"

#include <math.h>

enum { SCHEDULERS = 4, CHUNK_SHARED_CYCLES = WARP * CHUNK_BYTES / 128, MOST_WAVES = 12 };
enum { SECTOR_BYTES = 32 };

// Fitted to timings of about 2,500 shapes of 50 models on an H100.
static const double launch_seconds = 2.5e-6;
static const double load_cycles = 250; // from request to data, beyond what a trip hides
static const double trip_cycles = 270; // of a trip, beyond its instructions, for a lone warp
static const double access_instructions = 2.6; // for a field's address in a trip
static const double branch_cycles = 13;        // that a few warps cannot hide
static const double barrier_share = 0.024;     // of a trip, for each pipeline stage of a lone block
static const double issue_share = 0.91;        // of a scheduler's cycles that it can fill
static const double mixing_share = 0.6;        // of other instructions, that hold up doubles
static const double power_share = 0.27;        // of the time in memory, that doubles then lose
static const double last_wave_share = 0.034;   // that blocks slower than the rest add to a wave

static const double rows_share = 0.82;  // of the nominal bandwidth, when marching through many rows
static const double planes_share = 0.8; // or through planes
static const double margin_misses = 0.16;     // of loads in a margin, which neighbours load too
static const double drift_trips = 720;        // in which blocks drift too far apart to share them
static const double row_end_bytes = 1200;     // what the ends of a tile's row cost, as margin
static const double split_sector_bytes = 280; // that two tiles cost by writing to one sector
static const double split_pair_bytes = 120;   // or to one pair of sectors
static const double split_trips = 100;        // in which the cache stops joining their writes

static const double cached_instructions = 1270; // of a loop, beyond which fetching slows it
static const double fetch_slowdown = 0.23;      // for each factor of e more
static const double spill_onset = 1.11;         // of register_pressure
static const double spill_slowdown = 2.7;       // for each unit more
static const double end_spill_slowdown = 14;    // likewise at the ends, where whole windows spill
static const double delayed_pressure = 0.3;     // what copying adds to a delayed register
static const double end_share = 0.4;            // of its further instructions, that slow an end
static const double wall_slowdown = 0.1;        // of an end, without those

static const double flat_submit_seconds = 3.9e-6; // which the host takes for a launch
static const double flat_block_cycles = 1550;     // to start and end
static const double flat_chunk_cycles = 10;       // for a warp's load
static const double flat_wide_cycles = 15;        // and if shared memory sorts it
static const double flat_stage_cycles = 55;       // around a barrier
static const double flat_copies = 7.5; // instructions, for each chunk that a trip hands on

static int patch_chunks(const StreamJob *job, const StreamShape *shape) {
    return shape->cells[0] / job->chunk_cells * shape->cells[1];
}

int cost_registers(const StreamJob *job, const Design *design) {
    int chunks = patch_chunks(job, &design->shape);
    const TripWork *work = &design->work;
    // A flat thread keeps its patch of every field, and takes in a level's halo rows together.
    if (job->is_flat)
        return (int)(4 * chunks * (job->field_count + 0.3) + work->registers +
                     4.5 * work->halo_rows / design->shape.levels + (work->branches > 0 ? 20 : 0) +
                     34);
    double in_flight = chunks * 4 * (0.25 + 0.75 * job->input_count);
    // In 3D, the side neighbours of all of a patch's rows arrive together.
    if (job->axis == 2)
        in_flight += 3.5 * design->shape.cells[1] * 4 / job->chunk_cells;
    return (int)(1.12 * (work->registers + in_flight + chunks) + 33);
}

// Limits that are close to each other both hurt.
static double blend(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

static double issue_cycles(const GpuLimits *limits, const TripWork *work, double overhead) {
    double lanes = SCHEDULERS * WARP;
    return fmax(work->instructions + overhead, fmax(work->floats * lanes / limits->float_lanes,
                                                    work->doubles * lanes / limits->double_lanes));
}

static double bandwidth(const GpuLimits *limits, double bytes) {
    return limits->bytes_per_second * (bytes < 0.4 * limits->cache_bytes ? 1.7 : 1);
}

// The estimate of a thread's registers, over what it may have.
static double register_pressure(const GpuLimits *limits, const StreamJob *job, const Design *design,
                                double kept_share) {
    const StreamShape *shape = &design->shape;
    int threads = shape->resident * stream_block_threads(job, shape);
    double registers = cost_registers(job, design) + (kept_share - 1) * design->work.registers +
                       delayed_pressure * design->work.delayed;
    return registers / fmin(256, limits->registers / (double)round_up(threads, SCHEDULERS * WARP));
}

// How much longer a trip takes at the ends of a march.
static double end_slowdown(const GpuLimits *limits, const StreamJob *job, const Design *design) {
    double pressure = register_pressure(limits, job, design, design->end_registers);
    return wall_slowdown + end_share * fmax(0, design->end_instructions - 1) +
           end_spill_slowdown * fmax(0, pressure - spill_onset);
}

// The cycles for which one warp's trip takes its scheduler.
static double trip_issue(const GpuLimits *limits, const StreamJob *job, const Design *design,
                         double overhead) {
    const TripWork *work = &design->work;
    int unroll = design->shape.unroll ? design->shape.unroll : work_unroll(work);
    overhead += unroll <= work->longest_wait ? work->delayed / unroll : 0;
    double issue =
        issue_cycles(limits, work, overhead) + branch_cycles * work->branches +
        mixing_share * fmin(work->instructions - work->doubles + overhead, work->doubles);
    double excess = design->may_spill ? 0 : register_pressure(limits, job, design, 1) - spill_onset;
    return issue * (1 + fetch_slowdown * fmax(0, log(unroll * work->code / cached_instructions))) *
           (1 + spill_slowdown * fmax(0, excess));
}

// The cycles in which `blocks` blocks on one multiprocessor each make a trip.
static double cycles_per_trip(const GpuLimits *limits, const StreamJob *job, const Design *design,
                              int blocks) {
    const StreamShape *shape = &design->shape;
    int warps = blocks * shape->pipe_stages * stream_stage_threads(shape) / WARP;
    double chunks = patch_chunks(job, shape), pipe_stages = shape->pipe_stages;
    bool hands_over = shape->pipe_stages > 1 || shape->cells[0] > job->chunk_cells;
    double in_shared = chunks * (job->input_count + (hands_over ? design->results : 0));
    double in_global = job->input_count + design->stored;
    double overhead = in_shared + in_global * (access_instructions + chunks) / sqrt(pipe_stages);
    double issue = trip_issue(limits, job, design, overhead);
    double shared = design->work.shared_cycles +
                    CHUNK_SHARED_CYCLES * (in_shared + chunks * in_global / pipe_stages);
    double busy = blend((double)divide_up(warps, SCHEDULERS) * issue / issue_share, warps * shared);
    // Warps of one block wait for each other, and only other blocks can fill that time.
    if (warps > blocks)
        busy *= 1 + barrier_share * shape->pipe_stages / blocks;
    double alone = issue + trip_cycles;
    return blend(busy, fmax(alone, load_cycles / (shape->ring - 1)));
}

// Those that a march takes beyond its slices. Later pipeline stages sit out their first ones.
static double starting_trips(const StreamJob *job, const Design *design) {
    const StreamShape *shape = &design->shape;
    double halo = job->axis < 0 ? 0 : stream_depth(shape) * job->reach[job->axis];
    return halo * (1 + 0.5 / shape->pipe_stages) + (design->work.lag + 1) * shape->pipe_stages - 1;
}

// The cycles that `blocks` flat blocks on one multiprocessor take from their loads to their stores.
static double flat_cycles(const GpuLimits *limits, const StreamJob *job, const Design *design,
                          int blocks) {
    const StreamShape *shape = &design->shape;
    int warps = blocks * stream_stage_threads(shape) / WARP, chunks = patch_chunks(job, shape);
    double copies = flat_copies * chunks * design->stored / shape->levels;
    double issue = trip_issue(limits, job, design, copies);
    double busy = blend((double)divide_up(warps, SCHEDULERS) * issue / issue_share,
                        warps * design->work.shared_cycles);
    double alone = issue + flat_stage_cycles * shape->levels * job->sweep->stage_count;
    double moves = warps * chunks * (job->input_count + 2 * design->stored);
    return blend(busy, alone) * shape->pipe_stages + flat_block_cycles +
           moves * (shape->cells[0] > job->chunk_cells ? flat_wide_cycles : flat_chunk_cycles);
}

static double flat_seconds(const GpuLimits *limits, const StreamJob *job, const Design *design) {
    int resident = design->shape.resident;
    int64_t tiles = design->tilings[0].count * design->tilings[1].count;
    int64_t each = divide_up(tiles, limits->multiprocessors), waves = each / resident;
    int rest = (int)(each % resident);
    double cycles = (double)waves * flat_cycles(limits, job, design, resident) +
                    (rest ? flat_cycles(limits, job, design, rest) : 0);
    return blend(flat_submit_seconds, cycles / limits->clock_hz);
}

// What a pass moves through memory, in blocks of `trips` trips.
static double pass_bytes(const StreamJob *job, const Design *design, const Box *box, int blocks,
                         double trips) {
    const Tiling *x = &design->tilings[0], *y = &design->tilings[1];
    int64_t slices = job->axis < 0 ? 1 : box_extent(box, job->axis);
    int cell_bytes = CHUNK_BYTES / job->chunk_cells;
    double halo = job->axis < 0 ? 0 : stream_depth(&design->shape) * job->reach[job->axis];
    double overlap = (x->width + row_end_bytes / cell_bytes) * y->width / x->stride / y->stride;
    double loaded = ((double)slices + 2 * halo * blocks) * job->input_count *
                    (1 + margin_misses * trips / (trips + drift_trips) * (overlap - 1));
    int edges = x->count > 1 ? ((x->first + x->margin) | x->stride) * cell_bytes : 0;
    double split = edges % SECTOR_BYTES         ? split_sector_bytes
                   : edges % (2 * SECTOR_BYTES) ? split_pair_bytes
                                                : 0;
    double stored = (double)slices * design->stored *
                    (1 + split / (x->stride * cell_bytes) * trips / (trips + split_trips));
    return (loaded + stored) * (double)box_extent(box, 0) *
           (job->axis == 2 ? (double)box_extent(box, 1) : 1) * cell_bytes;
}

static double division_seconds(const GpuLimits *limits, const StreamJob *job, const Design *design,
                               const Box *box, Division division) {
    const StreamShape *shape = &design->shape;
    const Tiling *tilings = design->tilings;
    const Grid *grid = &job->program->grid;
    int axis = job->axis;
    double halo = axis < 0 ? 0 : stream_depth(shape) * job->reach[axis];
    double start = starting_trips(job, design), trips = division.span + start;
    double late = 0; // the trips by which the blocks at the ends finish after the rest
    if (axis >= 0 && !grid->periodic[axis]) {
        double own = division.span - division.lead;
        double slowdown = end_slowdown(limits, job, design);
        late =
            own > division.uncut ? start + (halo + 1 + start) * slowdown : (own + start) * slowdown;
        late = fmax(0, late - division.lead);
    }
    int64_t blocks = tilings[0].count * tilings[1].count * division.blocks;
    int64_t wave = (int64_t)limits->multiprocessors * shape->resident;
    int rest = (int)divide_up(blocks % wave, limits->multiprocessors);
    int64_t full_waves = blocks / wave;
    double full = cycles_per_trip(limits, job, design, shape->resident);
    double part = rest ? cycles_per_trip(limits, job, design, rest) : 0;
    double cycles = (double)full_waves * full + part + last_wave_share * (full_waves ? full : part);
    cycles = cycles * trips + late * (full_waves ? full : part) +
             2 * load_cycles * (double)divide_up(blocks, wave) / shape->resident;

    double bytes = pass_bytes(job, design, box, division.blocks, trips);
    double rate = bandwidth(limits, bytes) * (axis == 2 ? planes_share : rows_share);
    double working = cycles / limits->clock_hz, moving = bytes / rate;
    // A card with quick doubles reaches its power limit, and then what memory draws slows its
    // clock.
    const TripWork *work = &design->work;
    if (2 * limits->double_lanes >= limits->float_lanes)
        working +=
            power_share * fmin(working, moving) * work->doubles / fmax(work->instructions, 1);
    // Loads run well ahead, so these two hurt each other less: the blend is of their squares.
    return launch_seconds + sqrt(blend(working * working, moving * moving));
}

// Blocks that meet a wall get fewer slices, so that all end together. A long march takes the slices
// at the wall apart, which costs a second start.
static Division divide_among(const GpuLimits *limits, const StreamJob *job, const Design *design,
                             int64_t begin, int64_t end, int64_t blocks) {
    const Grid *grid = &job->program->grid;
    int axis = job->axis;
    int64_t near = stream_depth(&design->shape) * job->reach[axis] + 1;
    int64_t span = divide_up(end - begin, blocks);
    double slowdown = end_slowdown(limits, job, design), start = starting_trips(job, design);
    double uncut = (double)near + start / slowdown;
    double penalty =
        slowdown * (start + fmin(uncut, ((double)span - start * slowdown) / (1 + slowdown)));
    int64_t spared = grid->periodic[axis] ? 0 : greatest(0, least((int64_t)penalty, span - near));
    int64_t lead = begin < near ? spared : 0, trail = end > grid->size[axis] - near ? spared : 0;
    span = divide_up(end - begin + lead + trail, blocks);
    return (Division){(int)divide_up(end - begin + lead, span), (int)span, (int)lead, (int)uncut,
                      0};
}

Division cost_divide(const GpuLimits *limits, const StreamJob *job, const Design *whole,
                     const Box *box) {
    Design within = *whole, *design = &within;
    for (int side = 0; side < 2; side++)
        design->tilings[side] =
            stream_tiling_within(job, &whole->shape, side, whole->tilings[side], box);
    Division best = {.blocks = 1, .span = 1, .seconds = INFINITY};
    if (job->axis < 0) {
        best.seconds = job->is_flat ? flat_seconds(limits, job, design)
                                    : division_seconds(limits, job, design, box, best);
        return best;
    }
    int64_t begin = box->begin[job->axis], end = box->end[job->axis];
    // Worth trying: the most blocks that fill each multiprocessor to the same count.
    int64_t tiles = design->tilings[0].count * design->tilings[1].count, tried = 0;
    int resident = design->shape.resident;
    for (int each = 1; each <= MOST_WAVES * resident; each += each < resident ? 1 : resident) {
        int64_t blocks = (int64_t)each * limits->multiprocessors / tiles;
        blocks = greatest(1, least(blocks, least(end - begin, 65535)));
        if (blocks == tried)
            continue;
        tried = blocks;
        Division division = divide_among(limits, job, design, begin, end, blocks);
        division.seconds = division_seconds(limits, job, design, box, division);
        if (division.seconds < best.seconds)
            best = division;
    }
    return best;
}
