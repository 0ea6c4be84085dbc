#include "kernels/cuda/stream/shape.h"

#include "base/numbers.h"
#include "model/arithmetic.h"
#include "plan/stage.h"

#include <stdlib.h>

// Beyond these, a thread's state cannot fit in its registers, or an index in an int.
enum { MAX_OPERATIONS = 1500, MAX_REACH = 12, MAX_SIZE = 1 << 30 };

static bool has_slow_path(const Node *node) {
    return type_is_real(node->type) && (node->op == OP_DIVIDE || node->op == OP_SQRT ||
                                        node->op == OP_MOD || node->op >= OP_EXP);
}

// Notes slow paths, and says what keeps the sweep from being fused, if anything.
static const char *survey(StreamJob *job) {
    const Program *program = job->program;
    const Grid *grid = &program->grid;
    int operations = 0;
    bool has_filter = false;
    for (int i = 0; i < job->sweep->stage_count; i++) {
        int count;
        NodeId *needed = stage_nodes(program, &job->sweep->stages[i], &count);
        for (int n = 0; n < count; n++) {
            const Node *node = &program->graph.nodes[needed[n]];
            has_filter |= node->op == OP_FILTER;
            job->has_slow_paths |= has_slow_path(node);
        }
        operations += count;
        free(needed);
    }
    if (has_filter)
        return "a large filter runs as a loop";
    if (operations > MAX_OPERATIONS)
        return "a step has too many operations to hold in registers";
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (job->reach[axis] > MAX_REACH)
            return "a step reads too far to hold in registers";
        if (grid->size[axis] > MAX_SIZE)
            return "an axis has more than 2^30 cells";
    }
    if (grid->dimensions == 3 && round_up(grid->size[0], 256) * grid->size[1] > MAX_SIZE)
        return "a plane has more than 2^30 cells";
    return NULL;
}

// Returns false if too many fields take part.
static bool find_inputs(StreamJob *job) {
    const Program *program = job->program;
    bool *settled = memory_new((size_t)program->field_count, sizeof *settled);
    int taking_part = 0;
    for (int i = 0; i < job->sweep->stage_count; i++) {
        const Stage *stage = &job->sweep->stages[i];
        Footprint *reads = footprints_of_stage(program, stage);
        for (int s = 0; s < stage->map.count; s++) {
            int renamed = store_renamed(program, &stage->map.stores[s]);
            if (renamed >= 0)
                reads[renamed].read = true;
        }
        for (int field = 0; field < program->field_count; field++)
            if (reads[field].read && !settled[field]) {
                settled[field] = true;
                if (taking_part++ < MAX_STREAM_FIELDS)
                    job->inputs[job->input_count++] = field;
            }
        for (int s = 0; s < stage->map.count; s++) {
            taking_part += !settled[stage->map.stores[s].field];
            settled[stage->map.stores[s].field] = true;
        }
        free(reads);
    }
    free(settled);
    job->field_count = taking_part;
    return taking_part <= MAX_STREAM_FIELDS;
}

StreamJob stream_job_for(const StreamJob *job, const StreamShape *shape) {
    int dimensions = job->program->grid.dimensions;
    StreamJob shaped = *job;
    shaped.is_flat = dimensions == 2 && shape->cells[1] * shape->threads[1] > 1;
    shaped.axis = dimensions > 1 && !shaped.is_flat ? dimensions - 1 : -1;
    shaped.sides = dimensions == 3 || shaped.is_flat ? 2 : 1;
    return shaped;
}

bool stream_job_init(StreamJob *job, const Setup *setup, const Sweep *sweep, Text *why_not) {
    const Program *program = setup->program;
    *job = (StreamJob){.setup = setup,
                       .program = program,
                       .sweep = sweep,
                       .chunk_cells = CHUNK_BYTES / (int)type_size(program->precision)};
    *job = stream_job_for(job, &(StreamShape){0});
    sweep_reach(program, sweep, job->reach);
    const char *obstacle = survey(job);
    if (!obstacle && !find_inputs(job))
        obstacle = "a step uses too many fields to hold in registers";
    if (!obstacle && job->input_count == 0)
        obstacle = "a step reads no field";
    if (obstacle)
        text_add(why_not, obstacle);
    return !obstacle;
}

unsigned stream_side_walls(const StreamJob *job) {
    const Grid *grid = &job->program->grid;
    return (unsigned)!grid->periodic[0] | (unsigned)(job->sides == 2 && !grid->periodic[1]) << 1;
}

unsigned stream_all_walls(const StreamJob *job) {
    int axis = job->axis;
    return stream_side_walls(job) |
           (axis >= 0 && !job->program->grid.periodic[axis] ? 1U << axis : 0);
}

static int64_t count_tiles(const Tiling *tiling, int64_t size, bool periodic) {
    if (periodic)
        return divide_up(size, tiling->stride);
    return 1 + divide_up(greatest(size - tiling->first - tiling->width, 0), tiling->stride);
}

Tiling stream_tiling(const StreamJob *job, const StreamShape *shape, int side) {
    const Grid *grid = &job->program->grid;
    if (side >= job->sides)
        return (Tiling){.width = 1, .stride = 1, .count = 1};
    int cells = shape->cells[side], halo = stream_depth(shape) * job->reach[side];
    bool periodic = grid->periodic[side];
    Tiling tiling = {.width = cells * shape->threads[side],
                     .margin = (int)round_up(halo, side == 0 ? job->chunk_cells : 1)};
    tiling.stride = tiling.width - 2 * tiling.margin;
    // A wall must lie at the same place in every patch that can meet it.
    if (!periodic)
        tiling.stride -= tiling.stride % cells;
    if (tiling.stride <= 0)
        return tiling;
    tiling.count = count_tiles(&tiling, grid->size[side], periodic);
    // Owned cells that start at 0 keep two tiles from writing to one memory sector.
    Tiling shifted = tiling;
    shifted.first = -tiling.margin;
    bool is_free = side == 0 && tiling.margin % cells == 0 &&
                   count_tiles(&shifted, grid->size[side], periodic) == tiling.count;
    return periodic || is_free ? shifted : tiling;
}

Tiling stream_tiling_within(const StreamJob *job, const StreamShape *shape, int side, Tiling tiling,
                            const Box *box) {
    const Grid *grid = &job->program->grid;
    if (side >= job->sides || tiling.count == 0)
        return tiling;
    bool periodic = grid->periodic[side];
    int64_t unit = !periodic ? shape->cells[side] : side == 0 ? job->chunk_cells : 1;
    int64_t first = box->begin[side] - tiling.margin;
    tiling.first = (int)greatest(tiling.first, first - cusim_wrap(first, unit));
    int64_t wanted = greatest(
        1, divide_up(greatest(0, box->end[side] - tiling.first - tiling.margin), tiling.stride));
    tiling.count = periodic ? wanted : least(wanted, count_tiles(&tiling, grid->size[side], false));
    return tiling;
}

static int result_place(StreamResults *results, int field) {
    for (int place = 0; place < results->count; place++)
        if (results->fields[place] == field)
            return place;
    results->fields[results->count] = field;
    return results->count++;
}

void stream_results(const StreamJob *job, const StreamShape *shape, StreamResults *results) {
    const Program *program = job->program;
    *results = (StreamResults){0};
    for (int i = 0; shape->pipe_stages > 1 && i < job->input_count; i++)
        result_place(results, job->inputs[i]);
    int *sources = memory_new((size_t)program->field_count, sizeof *sources);
    for (int pipe_stages = 1; pipe_stages <= shape->pipe_stages; pipe_stages++) {
        sweep_sources(program, job->sweep, pipe_stages * shape->levels, sources);
        for (int field = 0; field < program->field_count; field++)
            if (sources[field] == SOURCE_WRITTEN)
                results->stored[pipe_stages - 1][result_place(results, field)] = true;
    }
    free(sources);
}

StreamMemory stream_memory(const StreamJob *job, const StreamShape *shape, int result_count,
                           int halo_row_count) {
    int chunks = shape->cells[0] / job->chunk_cells, threads = stream_stage_threads(shape);
    // A lone pipeline stage with one chunk a row stores straight from its registers.
    int handed_slots =
        shape->pipe_stages > 1 && !job->is_flat ? 2 * shape->pipe_stages : chunks > 1;
    StreamMemory memory = {.line = threads * chunks};
    if (chunks > 1 && 8 % chunks == 0)
        memory.line += memory.line / 8;
    memory.slot = (int)greatest(job->input_count, handed_slots ? result_count : 0) *
                  shape->cells[1] * memory.line;
    memory.handed = job->is_flat ? 0 : shape->ring * memory.slot; // a flat tile loads only once
    memory.halo_rows = memory.handed + (job->is_flat ? 1 : handed_slots) * memory.slot;
    if (halo_row_count > 0)
        memory.padding = (int)divide_up(job->reach[1], shape->cells[1]) * shape->threads[0];
    // A flat tile writes one halo row while another is read, so its rim must not read into that.
    memory.halo_row = threads + (job->is_flat ? memory.padding : 0);
    memory.total = memory.halo_rows + 2 * (halo_row_count * memory.halo_row + 2 * memory.padding);
    return memory;
}
