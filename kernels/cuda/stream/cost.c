#include "kernels/cuda/stream/cost.h"

#include "base/numbers.h"
#include "kernels/access.h"
#include "kernels/cuda/gather.h"
#include "kernels/cuda/price.h"
#include "kernels/cuda/stream/batch.h"

#include <math.h>
#include <stdlib.h>

enum { SCHEDULERS = 4, CHUNK_SHARED_CYCLES = WARP * CHUNK_BYTES / 128, MOST_WAVES = 12 };
enum { CACHED_INSTRUCTIONS = 1900 };

// Set from timings of about 200 shapes on an H100 and an H200.
static const double launch_seconds = 2.5e-6;
static const double load_cycles = 600;      // from request to data
static const double turn_cycles = 145;      // of a turn, beyond its instructions, for a lone warp
static const double barrier_share = 0.03;   // of a turn, for each station of a lone block
static const double issue_share = 0.91;     // of a scheduler's cycles that it can fill
static const double general_share = 0.9;    // of the nominal bandwidth, when reading in order
static const double rows_share = 0.88;      // and when walking through rows in many places at once
static const double planes_share = 0.78;    // or through planes
static const double last_wave_share = 0.09; // that blocks slower than the rest add to a wave
static const double margin_misses = 0.22;   // of loads in a margin, which neighbours load too
static const double drift_turns = 400;      // in which blocks drift too far apart to share them
static const double row_end_bytes = 700;    // what the ends of a tile's row cost, as margin
static const double fetch_slowdown = 0.2;   // of a turn too long for the instruction cache
static const double branch_cycles = 12;     // that a few warps cannot hide
static const double lone_load_cycles = 12;  // in a general kernel
static const double wall_slowdown = 0.3;    // of the rule for the ends of a walk

// The forms of templates/guess.cuh share their branches, which batch.h counts.
static Price price_in_flow(const Flow *flow, const Node *node) {
    bool is_double = node->type == TYPE_F64;
    if (node->op == FLOW_SCALE)
        return (Price){is_double ? 4.5 : 3.5, 2, .slow_path = is_double ? 12 : 8};
    if (node->op == OP_DIVIDE || node->op == OP_SQRT)
        return is_double ? (Price){17, 10, .slow_path = 7} : (Price){11, 6, .slow_path = 3};
    return price_of(&flow->graph, node);
}

static void count_node(Work *work, const Flow *flow, NodeId id, int chunk_cells) {
    const Node *node = &flow->graph.nodes[id];
    int width = flow_width(flow, id);
    if (node->op == FLOW_SHUFFLE) {
        work->instructions += width;
        work->shared_cycles += width;
    } else if (node->op == FLOW_PUBLISH || node->op == FLOW_SEAM) {
        work->instructions += 1.0 / chunk_cells;
        work->shared_cycles += width;
    } else if (node->op == FLOW_RESULT) {
        work->lag = fmax(work->lag, flow->facts[id].lag);
    } else if (node->op < OP_COUNT || node->op == FLOW_SCALE) {
        Price price = price_in_flow(flow, node);
        work->instructions += price.instructions;
        work->code += price.slow_path;
        work->branches += price.branches;
        *(node->type == TYPE_F64 ? &work->doubles : &work->floats) += price.arithmetic;
    }
}

Work cost_work(const Flow *flow, const StreamJob *job) {
    Batches batches = batches_find(flow);
    Work work = {
        .branches = batches.count, .registers = batches.registers, .seams = flow->seam_count};
    batches_free(&batches);
    bool *held = memory_new((size_t)flow->graph.count, sizeof *held);
    for (NodeId id = 1; id < flow->graph.count; id++) {
        const FlowFacts *facts = &flow->facts[id];
        if (!facts->live || !facts->varies || facts->is_slice)
            continue;
        count_node(&work, flow, id, job->chunk_cells);
        work.registers += facts->wait * flow_width(flow, id);
        // What is the same in every slice is computed once, and kept.
        for (int i = 0; i < MAX_OPERANDS && flow->graph.nodes[id].operand[i]; i++) {
            NodeId operand = flow->graph.nodes[id].operand[i];
            const Node *source = &flow->graph.nodes[operand];
            if (!flow->facts[operand].varies && !held[operand] && source->op != OP_CONSTANT &&
                source->type != TYPE_BOOL)
                work.registers += flow_width(flow, operand);
            held[operand] = true;
        }
    }
    free(held);
    work.code += work.instructions;
    return work;
}

static int patch_chunks(const StreamJob *job, const StreamShape *shape) {
    return shape->cells[0] / job->chunk_cells * shape->cells[1];
}

int cost_registers(const StreamJob *job, const Candidate *candidate) {
    int chunks = patch_chunks(job, &candidate->shape);
    double in_flight = chunks * 4 * (0.25 + 0.75 * job->input_count);
    // In 3D, the side neighbours of all of a patch's rows arrive together.
    if (stream_axis(job) == 2)
        in_flight += 3.5 * candidate->shape.cells[1] * 4 / job->chunk_cells;
    return (int)(1.12 * (candidate->work.registers + in_flight + chunks) + 33);
}

// Limits that are close to each other both hurt.
static double blend(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

static double issue_cycles(const GpuLimits *limits, const Work *work, double overhead) {
    double lanes = SCHEDULERS * WARP;
    return fmax(work->instructions + overhead, fmax(work->floats * lanes / limits->float_lanes,
                                                    work->doubles * lanes / limits->double_lanes));
}

static double bandwidth(const GpuLimits *limits, double bytes) {
    return limits->bytes_per_second * (bytes < 0.4 * limits->cache_bytes ? 1.7 : 1);
}

// The cycles in which `blocks` blocks on one multiprocessor each make a turn.
static double cycles_per_turn(const GpuLimits *limits, const StreamJob *job,
                              const Candidate *candidate, int blocks) {
    const StreamShape *shape = &candidate->shape;
    int warps = blocks * shape->stations * stream_station_threads(shape) / WARP;
    double chunks = patch_chunks(job, shape), stations = shape->stations;
    bool hands_over = shape->stations > 1 || shape->cells[0] > job->chunk_cells;
    double in_shared = chunks * (job->input_count + (hands_over ? candidate->results : 0));
    double in_global = job->input_count + candidate->stored;
    double overhead = in_shared + in_global * (8 + chunks) / sqrt(stations);
    double issue = issue_cycles(limits, &candidate->work, overhead);
    issue += branch_cycles * candidate->work.branches;
    if (candidate->work.code > CACHED_INSTRUCTIONS)
        issue *= 1 + fetch_slowdown;
    double shared = candidate->work.shared_cycles +
                    CHUNK_SHARED_CYCLES * (in_shared + chunks * in_global / stations);
    double busy = blend((double)divide_up(warps, SCHEDULERS) * issue / issue_share, warps * shared);
    // Warps of one block wait for each other, and only other blocks can fill that time.
    if (warps > blocks)
        busy *= 1 + barrier_share * shape->stations / blocks;
    double alone = issue + turn_cycles;
    return blend(busy, fmax(alone, load_cycles / (shape->ring - 1)));
}

static double division_seconds(const GpuLimits *limits, const StreamJob *job,
                               const Candidate *candidate, int64_t slices, Division division) {
    const StreamShape *shape = &candidate->shape;
    const Tiling *tilings = candidate->tilings;
    const Grid *grid = &job->program->grid;
    int axis = stream_axis(job);
    double halo = axis < 0 ? 0 : stream_depth(shape) * job->reach[axis];
    // Later stations sit out their first turns.
    double turns = division.span + halo * (1 + 1.0 / shape->stations) / 2 + halo / 2 +
                   (candidate->work.lag + 1) * shape->stations - 1;
    int64_t blocks = tilings[0].count * tilings[1].count * division.blocks;
    int64_t wave = (int64_t)limits->multiprocessors * shape->resident;
    int rest = (int)divide_up(blocks % wave, limits->multiprocessors);
    int64_t full_waves = blocks / wave;
    double full = cycles_per_turn(limits, job, candidate, shape->resident);
    double part = rest ? cycles_per_turn(limits, job, candidate, rest) : 0;
    double cycles = (double)full_waves * full + part + last_wave_share * (full_waves ? full : part);
    cycles = cycles * turns + 2 * load_cycles * (double)divide_up(blocks, wave) / shape->resident;

    double slice_cells = (double)grid->size[0] * (axis == 2 ? (double)grid->size[1] : 1);
    double overlap = (tilings[0].width + row_end_bytes / CHUNK_BYTES * job->chunk_cells) *
                     tilings[1].width / tilings[0].stride / tilings[1].stride;
    double loaded = ((double)slices + 2 * halo * division.blocks) * job->input_count *
                    (1 + margin_misses * turns / (turns + drift_turns) * (overlap - 1));
    double bytes = (loaded + (double)slices * candidate->stored) * slice_cells *
                   (double)type_size(job->program->precision);
    double rate = bandwidth(limits, bytes) * (axis == 2 ? planes_share : rows_share);
    return launch_seconds + blend(cycles / limits->clock_hz, bytes / rate);
}

// Blocks that meet a wall get fewer slices, so that all end together.
static Division divide_among(const StreamJob *job, const StreamShape *shape, int64_t begin,
                             int64_t end, int64_t blocks) {
    const Grid *grid = &job->program->grid;
    int axis = stream_axis(job);
    int64_t near = stream_depth(shape) * job->reach[axis] + 1;
    int64_t span = divide_up(end - begin, blocks);
    double penalty = wall_slowdown * fmin((double)(CUT_RATIO * near),
                                          (double)(span + 2 * near) / (1 + wall_slowdown));
    int64_t spared = grid->periodic[axis] ? 0 : greatest(0, least((int64_t)penalty, span - near));
    int64_t lead = begin < near ? spared : 0, trail = end > grid->size[axis] - near ? spared : 0;
    span = divide_up(end - begin + lead + trail, blocks);
    return (Division){(int)divide_up(end - begin + lead, span), (int)span, (int)lead, 0};
}

Division cost_divide(const GpuLimits *limits, const StreamJob *job, const Candidate *candidate,
                     int64_t begin, int64_t end) {
    Division best = {.blocks = 1, .span = 1, .seconds = INFINITY};
    if (stream_axis(job) < 0) {
        best.seconds = division_seconds(limits, job, candidate, 1, best);
        return best;
    }
    // Worth trying: the most blocks that fill each multiprocessor to the same count.
    int64_t tiles = candidate->tilings[0].count * candidate->tilings[1].count, tried = 0;
    int resident = candidate->shape.resident;
    for (int each = 1; each <= MOST_WAVES * resident; each += each < resident ? 1 : resident) {
        int64_t blocks = (int64_t)each * limits->multiprocessors / tiles;
        blocks = greatest(1, least(blocks, least(end - begin, 65535)));
        if (blocks == tried)
            continue;
        tried = blocks;
        Division division = divide_among(job, &candidate->shape, begin, end, blocks);
        division.seconds = division_seconds(limits, job, candidate, end - begin, division);
        if (division.seconds < best.seconds)
            best = division;
    }
    return best;
}

// For a cell. A stage that reads too much for its chunks to fit in registers loads cell by cell.
static double loading_cycles(const Program *program, const Stage *stage) {
    Gather gather;
    Roots roots;
    roots.nodes = access_roots(program, stage, &roots.count);
    gather_open(&gather, program, roots);
    gather_widen(&gather, program, 1);
    double cycles = gather.load_count * (gather.width > 1 ? 1 : lone_load_cycles);
    gather_close(&gather);
    return cycles;
}

double cost_unfused(const GpuLimits *limits, const StreamJob *job, const Work *work, double cells) {
    const Program *program = job->program;
    double seconds = 0, bytes = 0, loading = 4;
    for (int i = 0; i < job->sweep->stage_count; i++) {
        const Stage *stage = &job->sweep->stages[i];
        Access *accesses = access_find(program, stage);
        int moved = 0, computed = 0;
        for (int field = 0; field < program->field_count; field++)
            moved += accesses[field].read;
        for (int s = 0; s < stage->map.count; s++)
            computed += access_renamed(program, &stage->map.stores[s]) < 0;
        free(accesses);
        loading += loading_cycles(program, stage);
        bytes += cells * (moved + computed) * (double)type_size(program->precision);
        seconds += computed ? launch_seconds : 0;
    }
    // Such a kernel loads every neighbour from the cache, and finds fewer there the farther it
    // reads.
    double cycles = issue_cycles(limits, work, loading) / issue_share;
    double compute =
        cells / WARP * cycles / SCHEDULERS / limits->multiprocessors / limits->clock_hz;
    double share = general_share / (1 + 0.03 * job->reach[2]);
    return seconds + fmax(compute, bytes / share / bandwidth(limits, bytes));
}
