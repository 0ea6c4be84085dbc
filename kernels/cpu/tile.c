#include "kernels/cpu/tile.h"

#include "kernels/cpu/copy.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/window.h"

#include <assert.h>

// The parts of a long loop take turns on this many cells of a row, so that what they hand on stays
// near. The rows that they hand it in are a little longer, to lie in different cache sets.
enum { PART_CELLS = 256, CARRIED_CELLS = PART_CELLS + 16 };

// An upper bound on what a tile takes.
static size_t scratch_bytes(const Job *job) {
    const Pipeline *pipeline = job->pipeline;
    const Tiling *tiling = job->tiling;
    size_t carried = (size_t)job->carried;
    size_t bytes = (size_t)tiling->slice_count * ((size_t)tiling->slice_bytes + sizeof(void *)) +
                   carried * (sizeof(Port) + CARRIED_CELLS * sizeof(double)) + prefetch_bytes(job) +
                   2 * job->slack_bytes + 10 * (size_t)LINE_BYTES;
    for (int i = 0; i < pipeline->window_count; i++)
        bytes += sizeof(WindowState) + window_bytes(job, &pipeline->windows[i]);
    for (int i = 0; i < pipeline->stage_count; i++) {
        const PipeStage *stage = &pipeline->stages[i];
        bytes += sizeof(StageState) + LINE_BYTES +
                 (carried + (size_t)(stage->input_count + stage->output_count)) * sizeof(Port *);
    }
    return bytes;
}

static Box stage_cells(const Tile *tile, const PipeStage *stage) {
    const Job *job = tile->job;
    Box cells;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t begin = tile->box.begin[axis] + stage->halo.low[axis];
        int64_t end = tile->box.end[axis] + stage->halo.high[axis];
        bool closed = job->tiling->closed[axis];
        cells.begin[axis] = closed ? greatest(begin, stage->beyond.low[axis]) : begin;
        cells.end[axis] = closed ? least(end, job->size[axis] + stage->beyond.high[axis]) : end;
    }
    return cells;
}

static void open_stage(Tile *tile, const PipeStage *stage, StageState *state) {
    const Job *job = tile->job;
    *state = (StageState){job_context(job, stage->iteration), .cells = stage_cells(tile, stage)};
    Context *at = &state->at;
    memcpy(at->begin, state->cells.begin, sizeof at->begin);
    memcpy(at->end, state->cells.end, sizeof at->end);
    at->begin[0] &= -job->line;
    if (stage->kind == PIPE_LOOP) {
        state->code = loop_find_code(stage->loop, job->variant);
        at->interior = stage->loop->interior.begin;
    }
    int count = stage->input_count + stage->output_count;
    int carried = state->code ? state->code->carried : 0;
    const Port **ports = tile_take(tile, (size_t)count + (size_t)carried, sizeof *ports);
    at->ports = ports;
    for (int i = 0; i < count; i++) {
        ports[i] = &tile->windows[stage->windows[i]].port;
        if (i < BYPASSING_PORTS && job_bypasses(job, &job->pipeline->windows[stage->windows[i]]))
            at->bypass |= (uint64_t)1 << i;
        if (i >= stage->input_count)
            window_open(tile, stage->windows[i], &state->cells);
    }
    for (int i = 0; i < carried; i++)
        ports[count + i] = &tile->carried[i];
}

// Runs the parts of a long loop on some cells of one row. Each takes a share of the streams.
static void run_parts(const Tile *tile, const LoopCode *code, Context at) {
    const uintptr_t *streams = at.streams;
    int stream_count = at.stream_count;
    tile->carried[0].slices[0] = tile->carried_cells - at.begin[0] * (int64_t)sizeof(float);
    tile->carried[1].slices[0] = tile->carried_cells - at.begin[0] * (int64_t)sizeof(double);
    for (int i = 0; i < code->part_count; i++) {
        int first = stream_count * i / code->part_count;
        at.stream_count = stream_count * (i + 1) / code->part_count - first;
        at.streams = streams + first;
        compiled_call(&code->parts[i], &at);
    }
}

static void run_loop(const Tile *tile, const Loop *loop, StageState *state) {
    const Context *all = &state->at;
    if (state->code->part_count == 1) {
        compiled_call(state->code->parts, &state->at);
        return;
    }
    Context at = *all;
    int64_t rows = all->end[1] - all->begin[1];
    for (int64_t slice = 0; slice < all->end[2] - all->begin[2]; slice++)
        for (int64_t row = 0; row < rows; row++)
            for (int64_t x = all->begin[0]; x < all->end[0]; x += PART_CELLS) {
                at.end[2] = (at.begin[2] = all->begin[2] + slice) + 1;
                at.end[1] = (at.begin[1] = all->begin[1] + row) + 1;
                at.end[0] = least((at.begin[0] = x) + PART_CELLS, all->end[0]);
                at.streams = all->streams + (slice / loop->unroll * rows + row) * all->stream_count;
                run_parts(tile, state->code, at);
            }
}

static void run_copy(const Tile *tile, const PipeStage *stage, const StageState *state) {
    const Window *windows = tile->job->pipeline->windows;
    const Context *at = &state->at;
    Box cells = state->cells;
    cells.begin[2] = at->begin[2];
    cells.end[2] = at->end[2];
    CopyEnd from = {&windows[stage->windows[0]], .port = at->ports[0]};
    CopyEnd to = {&windows[stage->windows[1]], .port = at->ports[1]};
    if (from.window->kind == WINDOW_INPUT && from.window->packing != PLAIN_FIELD)
        from.ahead = tile->job->tiling->batch * tile->windows[stage->windows[0]].slice_bytes;
    copy_cells(&tile->job->cpu->host, from, to, &cells, at->bypass);
}

static void run_fold(const Tile *tile, const PipeStage *stage, const Context *at) {
    const Pipeline *pipeline = tile->job->pipeline;
    const Stage *reduce = stage->loop->stage;
    const Port *port = at->ports[0];
    Type type = pipeline->windows[stage->windows[0]].type;
    for (int64_t slice = at->begin[2]; slice < at->end[2]; slice++)
        for (int64_t row = at->begin[1]; row < at->end[1]; row++)
            for (int64_t x = at->begin[0]; x < at->end[0]; x += SUM_RUN) {
                const char *cells =
                    (char *)port->slices[slice & port->mask] +
                    (port->offset + x + row * port->pitch) * (int64_t)type_size(type);
                Folded folded =
                    cpu_fold(tile->job->cpu, type, cells, (int)least(at->end[0] - x, SUM_RUN));
                for (int i = 0; i < reduce->reduce.count; i++)
                    if (pipeline->folded[i] == stage->windows[0])
                        cpu_add_folded(reduce->reduce.reductions[i].kind, &folded,
                                       &tile->partials[i]);
            }
}

static void run_stage(Tile *tile, int number, int64_t position) {
    const Pipeline *pipeline = tile->job->pipeline;
    const PipeStage *stage = &pipeline->stages[number];
    StageState *state = &tile->stages[number];
    int count = stage->input_count + stage->output_count, batch = tile->job->tiling->batch;
    int64_t first = greatest(position + stage->lead, state->cells.begin[2]);
    int64_t end = least(position + stage->lead + batch, state->cells.end[2]);
    if (first < end) {
        state->at.begin[2] = first;
        state->at.end[2] = end;
        for (int i = stage->input_count; i < count; i++)
            window_hold(tile, stage->windows[i], end);
        if (stage->kind == PIPE_LOOP) {
            prefetch_move(tile, state, position);
            run_loop(tile, stage->loop, state);
        } else if (stage->kind == PIPE_COPY) {
            run_copy(tile, stage, state);
        } else if (stage->kind == PIPE_FOLD) {
            run_fold(tile, stage, &state->at);
        }
        for (int i = stage->input_count; i < count; i++)
            window_fill_ghosts(tile, stage->windows[i], first, end);
    }
    for (int i = 0; i < count; i++) {
        const Window *window = &pipeline->windows[stage->windows[i]];
        if (window->last_user == number && window->kind == WINDOW_SCRATCH)
            window_release(tile, stage->windows[i], position + batch + window->oldest);
    }
}

static void open_scratch(Tile *tile) {
    const Job *job = tile->job;
    const Tiling *tiling = job->tiling;
    tile->unused += job->slack_bytes;
    tile->slices = tile_take(tile, (size_t)tiling->slice_count, (size_t)tiling->slice_bytes);
    tile->carried_cells = tile_take(tile, (size_t)job->carried, CARRIED_CELLS * sizeof(double));
    tile->unused += job->slack_bytes;
    tile->pool.slices = tile_take(tile, (size_t)tiling->slice_count, sizeof(void *));
    for (int64_t i = tiling->slice_count - 1; i >= 0; i--)
        tile->pool.slices[tile->pool.count++] = tile->slices + i * tiling->slice_bytes;
    void **carried_rows = tile_take(tile, 2, sizeof *carried_rows);
    tile->carried = tile_take(tile, (size_t)job->carried + 2, sizeof(Port));
    for (int i = 0; i < job->carried + 2; i++)
        tile->carried[i] =
            (Port){carried_rows + i % 2, .offset = (int64_t)i * CARRIED_CELLS * (2 - i % 2)};
    tile->windows = tile_take(tile, (size_t)job->pipeline->window_count, sizeof *tile->windows);
    tile->stages = tile_take(tile, (size_t)job->pipeline->stage_count, sizeof *tile->stages);
}

static void run_tile(void *context, int64_t number, int thread) {
    const Job *job = context;
    const Pipeline *pipeline = job->pipeline;
    const Scratch *scratch = &job->cpu->scratch[thread];
    Tile tile = {job, tiling_tile(job->tiling, number), .partials = scratch->partials,
                 .unused = scratch->bytes};
    open_scratch(&tile);
    int64_t position = tile.box.begin[2];
    for (int i = 0; i < pipeline->stage_count; i++) {
        open_stage(&tile, &pipeline->stages[i], &tile.stages[i]);
        position = least(position, tile.stages[i].cells.begin[2] - pipeline->stages[i].lead);
    }
    prefetch_open(&tile);
    assert(tile.unused <= scratch->bytes + scratch->capacity);
    for (; position < tile.box.end[2]; position += job->tiling->batch)
        for (int i = 0; i < pipeline->stage_count; i++)
            run_stage(&tile, i, position);
    if (job->variant.bypasses)
        copy_finish_bypassing();
}

Status tile_launch(Cpu *cpu, const Pipeline *pipeline, const Tiling *tiling, Variant variant,
                   SweepCounter counter, const Launch *launch, Error *error) {
    const Grid *grid = &cpu->host.setup.program->grid;
    const Layout *layout = &cpu->host.layout;
    Job job = {cpu,
               pipeline,
               tiling,
               variant,
               counter,
               launch,
               .line = LINE_BYTES / (int64_t)cpu->host.cell_bytes,
               .slice_cells = grid->dimensions == 2 ? layout->pitch : layout->plane,
               .slack_bytes = (size_t)(2 * tiling->pad[0] + FILTER_SLACK) * sizeof(double)};
    for (int axis = 0; axis < AXES; axis++)
        job.size[loop_axis(grid, axis)] = grid->size[axis];
    for (int i = 0; i < pipeline->stage_count; i++)
        if (pipeline->stages[i].kind == PIPE_LOOP)
            job.carried = (int)greatest(job.carried,
                                        loop_find_code(pipeline->stages[i].loop, variant)->carried);
    // Loops write whole lines.
    assert(tiling->box.begin[0] % tiling->unit == 0);
    assert(tiling->box.end[0] % job.line == 0 || tiling->box.end[0] == job.size[0]);
    assert(!variant.pitch || variant.pitch == tiling->pitch);
    TRY(cpu_reserve(cpu, tiling->threaded, scratch_bytes(&job), error));
    cpu_run(cpu, tiling->threaded ? tiling->cycles * cpu->machine.threads : 0, tiling_count(tiling),
            run_tile, &job);
    return STATUS_OK;
}
