#include "kernels/cpu/prefetch.h"

#include "kernels/cpu/copy.h"
#include "kernels/cpu/window.h"

static int64_t most_rows(const Job *job) {
    return tiling_extent(job->tiling, ALONG_ROWS) + 2 * job->tiling->pad[ALONG_ROWS];
}

static bool prefetches(const Job *job) {
    return job->size[ALONG_SLICES] > 1 && job->tiling->prefetches;
}

size_t prefetch_bytes(const Job *job) {
    const Pipeline *pipeline = job->pipeline;
    int64_t streams = pipeline->window_count;
    for (int i = 0; i < pipeline->stage_count; i++)
        if (pipeline->stages[i].kind == PIPE_LOOP)
            streams += pipeline->stages[i].loop->streams;
    int64_t rows = prefetches(job) ? streams * most_rows(job) * (job->tiling->batch + 1) : 0;
    return (size_t)rows * sizeof(uintptr_t) + 3 * (size_t)LINE_BYTES;
}

// The rows of a packed buffer are too short, so its copy prefetches them.
static bool is_fetched(const Job *job, const Window *window) {
    if (window->packing != PLAIN_FIELD || window->kind == WINDOW_SCRATCH)
        return false;
    return window->kind == WINDOW_INPUT ||
           (!job->variant.bypasses && job->launch->in[window->field] != job_buffer(job, window));
}

// Lists the rows that a stage writes to one of its windows, in the round after the tile's first.
static int64_t list_rows(const Tile *tile, int stage, int number, uintptr_t *rows) {
    const Job *job = tile->job;
    const Host *host = &job->cpu->host;
    const Window *window = &job->pipeline->windows[number];
    const Port *port = &tile->windows[number].port;
    const Box *cells = &tile->stages[stage].cells;
    int batch = job->tiling->batch;
    uintptr_t first = (uintptr_t)window_buffer_slice(tile, number, tile->box.begin[2]);
    int64_t count = 0;
    for (int slice = window->lead + batch; slice < window->lead + 2 * batch; slice++)
        for (int64_t row = cells->begin[1]; row < cells->end[1]; row++) {
            int64_t cell = port->offset + copy_held_index(host, ALONG_ROWS, row) * port->pitch +
                           slice * job->slice_cells;
            rows[count++] = first + (uintptr_t)cell * host->cell_bytes;
        }
    return count;
}

// How many times a loop starts a row, or a group of unrolled ones, in a round.
static int64_t row_starts(const Tile *tile, int stage) {
    const PipeStage *own = &tile->job->pipeline->stages[stage];
    if (own->kind != PIPE_LOOP || own->loop->has_filter)
        return 0;
    return box_extent(&tile->stages[stage].cells, ALONG_ROWS) *
           divide_up(tile->job->tiling->batch, own->loop->unroll);
}

// Sets how many streams each loop takes, and returns the addresses that all of them need.
static int64_t count_streams(Tile *tile, int64_t rows) {
    const Pipeline *pipeline = tile->job->pipeline;
    double cycles = 0;
    int64_t slots = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < pipeline->stage_count; i++) {
            const Loop *loop = pipeline->stages[i].loop;
            int64_t starts = row_starts(tile, i);
            if (starts && pass == 0)
                cycles += (double)starts * loop->unroll * loop->cycles;
            if (!starts || pass == 0)
                continue;
            double share = (double)rows * loop->unroll * loop->cycles / cycles;
            tile->stages[i].stream_count = (int)fmin(loop->streams, ceil(share));
            slots += starts * tile->stages[i].stream_count;
        }
    return slots;
}

void prefetch_open(Tile *tile) {
    const Job *job = tile->job;
    const Pipeline *pipeline = job->pipeline;
    // With nothing to ask for, a loop asks for cells that are in cache.
    uintptr_t *idle = tile_take(tile, 1, sizeof *idle);
    *idle = (uintptr_t)tile->slices - (uintptr_t)tile->box.begin[0] * job->cpu->host.cell_bytes;
    for (int i = 0; i < pipeline->stage_count; i++) {
        tile->stages[i].at.streams = idle;
        tile->stages[i].stream_count = 0;
    }
    uintptr_t *rows = (uintptr_t *)tile->unused;
    int64_t row_count = 0;
    for (int i = 0; prefetches(job) && i < pipeline->stage_count; i++) {
        const PipeStage *stage = &pipeline->stages[i];
        for (int k = stage->input_count; k < stage->input_count + stage->output_count; k++)
            if (is_fetched(job, &pipeline->windows[stage->windows[k]]))
                row_count += list_rows(tile, i, stage->windows[k], rows + row_count);
    }
    (void)tile_take(tile, (size_t)row_count, sizeof *rows);
    // Where the loops have room for more, they ask for a row again, which costs little.
    int64_t slots = count_streams(tile, row_count), slot = 0;
    uintptr_t *streams = tile_take(tile, (size_t)slots, sizeof *streams);
    for (int i = 0; i < pipeline->stage_count; i++) {
        StageState *state = &tile->stages[i];
        if (state->stream_count)
            state->at.streams = streams + slot;
        for (int64_t end = slot + row_starts(tile, i) * state->stream_count; slot < end; slot++)
            streams[slot] = rows[slot * row_count / slots];
    }
}

void prefetch_move(const Tile *tile, StageState *state, int64_t position) {
    const Job *job = tile->job;
    // The last round has no next one, and asks for its own rows.
    position = least(position, tile->box.end[2] - 1 - job->tiling->batch);
    state->at.stream_count = state->stream_count;
    state->at.stream_shift = state->stream_count
                                 ? (uintptr_t)((position - tile->box.begin[2]) * job->slice_cells) *
                                       job->cpu->host.cell_bytes
                                 : 0;
}
