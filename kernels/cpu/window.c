#include "kernels/cpu/window.h"

#include "kernels/cpu/copy.h"
#include "model/spans.h"

static int64_t table_size(const Window *window, int batch) {
    int64_t size = 1;
    while (size < window_slices(window, batch))
        size *= 2;
    return size;
}

size_t window_bytes(const Job *job, const Window *window) {
    if (!window_is_used(window))
        return 0;
    return 2 * (size_t)table_size(window, job->tiling->batch) * sizeof(void *) +
           3 * (size_t)LINE_BYTES;
}

char *window_buffer_slice(const Tile *tile, int number, int64_t slice) {
    const Job *job = tile->job;
    const Host *host = &job->cpu->host;
    const Program *program = host->setup.program;
    const Window *window = &job->pipeline->windows[number];
    const WindowState *state = &tile->windows[number];
    int axis = loop_axis(&program->grid, ALONG_SLICES);
    slice = field_skips(program, window->packing, axis)
                ? spans_place(program->fields[window->packing].stored[axis], slice)
                : copy_held_index(host, ALONG_SLICES, slice);
    return (char *)job_buffer(job, window) + (slice - state->first_held) * state->slice_bytes;
}

void window_hold(Tile *tile, int number, int64_t end) {
    const Window *window = &tile->job->pipeline->windows[number];
    WindowState *state = &tile->windows[number];
    for (; state->end < end; state->end++)
        state->port.slices[state->end & state->port.mask] =
            window->kind == WINDOW_SCRATCH ? state->pool->slices[--state->pool->count]
                                           : window_buffer_slice(tile, number, state->end);
}

void window_release(Tile *tile, int number, int64_t end) {
    WindowState *state = &tile->windows[number];
    for (end = least(end, state->end); state->first < end; state->first++)
        state->pool->slices[state->pool->count++] =
            state->port.slices[state->first & state->port.mask];
}

// The ghost cells of each axis span those of the axes before it, which gives corners their order.
static void open_ghosts(Tile *tile, const Window *window, WindowState *state, Box cells) {
    const Job *job = tile->job;
    const Program *program = job->cpu->host.setup.program;
    const View *view = &program->views[window->view];
    const Walls *walls = &job->cpu->walls;
    Ghosts *ghosts = state->ghosts;
    for (int axis = 0; axis < AXES; axis++) {
        Box whole = cells;
        int on_grid = loop_axis(&program->grid, axis);
        int64_t size = job->size[axis];
        int64_t low =
            greatest(window->ghosts.low[axis], tile->box.begin[axis] + window->halo.low[axis]);
        int64_t high =
            least(size + window->ghosts.high[axis], tile->box.end[axis] + window->halo.high[axis]);
        // A kept value wraps here too, so it may need any ghost cell, even one outside the halo.
        if (program->grid.periodic[on_grid]) {
            low = window->ghosts.low[axis];
            high = size + window->ghosts.high[axis];
        }
        for (int side = 0; side < 2; side++) {
            if (!job->tiling->closed[axis] || (side ? high <= size : low >= 0) ||
                view->sides[on_grid][side].map == MAP_OPEN)
                continue;
            *ghosts = (Ghosts){&walls->walls[walls_find(walls, view, on_grid, side)].compiled,
                               job_context(job, (int)greatest(window->iteration, 0))};
            memcpy(ghosts->at.begin, cells.begin, sizeof cells.begin);
            memcpy(ghosts->at.end, cells.end, sizeof cells.end);
            ghosts->at.ports = &state->self;
            ghosts->at.begin[axis] = side ? size : low;
            ghosts->at.end[axis] = side ? high : 0;
            *(side ? &whole.end[axis] : &whole.begin[axis]) = side ? high : low;
            if (axis == ALONG_SLICES)
                *(side ? &state->high : &state->low) = ghosts;
            else
                state->side_count++;
            ghosts++;
        }
        cells = whole;
        cells.begin[0] &= -job->line;
    }
}

// Most lines of a packed window are never touched. With slices of its own, they stay out of cache.
static SlicePool *own_pool(Tile *tile, const Window *window) {
    int count = window_slices(window, tile->job->tiling->batch);
    SlicePool *pool = tile_take(tile, 1, sizeof *pool);
    *pool = (SlicePool){tile_take(tile, (size_t)count, sizeof(void *)), count};
    memcpy(pool->slices, tile->pool.slices, (size_t)count * sizeof(void *));
    tile->pool.slices += count;
    tile->pool.count -= count;
    return pool;
}

void window_open(Tile *tile, int number, const Box *cells) {
    const Job *job = tile->job;
    const Program *program = job->cpu->host.setup.program;
    const Tiling *tiling = job->tiling;
    const Window *window = &job->pipeline->windows[number];
    WindowState *state = &tile->windows[number];
    int64_t size = table_size(window, tiling->batch);
    bool is_scratch = window->kind == WINDOW_SCRATCH;
    state->port = (Port){tile_take(tile, (size_t)size, sizeof(void *)), .mask = size - 1};
    if (is_scratch) {
        state->port.pitch = tiling->pitch;
        state->port.offset = tiling->pad[0] - tile->box.begin[0] +
                             (tiling->pad[1] - tile->box.begin[1]) * tiling->pitch;
    } else {
        Layout layout = host_field_layout(&job->cpu->host, window->packing);
        state->port.pitch = layout.pitch;
        state->port.offset =
            -layout.held.begin[0] -
            layout.held.begin[loop_axis(&program->grid, ALONG_ROWS)] * layout.pitch;
        int axis = loop_axis(&program->grid, ALONG_SLICES);
        state->first_held = layout.held.begin[axis];
        state->slice_bytes =
            (axis == 1 ? layout.pitch : layout.plane) * (int64_t)job->cpu->host.cell_bytes;
    }
    // Values that nothing uses may come from slices that are not held.
    for (int64_t i = 0; i < size; i++)
        state->port.slices[i] = is_scratch ? tile->slices : job_buffer(job, window);
    state->self = &state->port;
    state->pool =
        is_scratch && window->packing != PLAIN_FIELD ? own_pool(tile, window) : &tile->pool;
    state->side_count = 0;
    state->low = state->high = NULL;
    if (window->view >= 0)
        open_ghosts(tile, window, state, *cells);
    state->first = state->end = state->low ? state->low->at.begin[2] : cells->begin[2];
    window_hold(tile, number, cells->begin[2]);
    if (state->low &&
        !side_folds(program->views[window->view].sides[grid_slab_axis(&program->grid)])) {
        compiled_call(state->low->fill, &state->low->at);
        state->low = NULL;
    }
}

void window_fill_ghosts(Tile *tile, int number, int64_t first, int64_t end) {
    WindowState *state = &tile->windows[number];
    for (Ghosts *ghosts = state->ghosts; ghosts < state->ghosts + state->side_count; ghosts++) {
        ghosts->at.begin[2] = first;
        ghosts->at.end[2] = end;
        compiled_call(ghosts->fill, &ghosts->at);
    }
    bool complete = end == tile->job->size[2];
    if (state->low) {
        // Slice -k needs slice k at most, or any slice if the axis is shorter than that.
        Context at = state->low->at;
        at.begin[2] = complete ? state->first : greatest(state->first, 1 - end);
        compiled_call(state->low->fill, &at);
        state->low->at.end[2] = at.begin[2];
        if (at.begin[2] == state->first)
            state->low = NULL;
    }
    if (state->high && complete) {
        window_hold(tile, number, state->high->at.end[2]);
        compiled_call(state->high->fill, &state->high->at);
    }
}
