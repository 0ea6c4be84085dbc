#include "kernels/cpu/tile.h"

#include "base/numbers.h"

#include <assert.h>

typedef struct {
    const Cpu *cpu;
    const Pipeline *pipeline;
    const Tiling *tiling;
    SweepCounter counter;
    const Launch *launch;
    int64_t size[AXES], line;
    size_t slack_bytes; // round the slices: lanes whose results are not used read there
} Job;

// The cells beyond one wall of a window.
typedef struct {
    CellFunction *fill;
    Context at;
} Rim;

typedef struct {
    Port port;
    const Port *self;
    int64_t first, end; // the slices held
    Rim rims[2 * AXES];
    int rim_count; // along x, then rows
    Rim *low, *high;
} WindowState;

typedef struct {
    Context at;
    Box cells; // that it must get right
} StepState;

typedef struct {
    const Job *job;
    Box box;
    WindowState *windows;
    StepState *steps;
    Partial *partials;
    char *slices;
    void **free_slices; // a stack, so that the slices taken are those most recently in cache
    int free_count;
    char *unused; // scratch not yet taken
} Tile;

static void *take(Tile *tile, size_t count, size_t size) {
    void *start = tile->unused;
    tile->unused += round_up((int64_t)(count * size), LINE_BYTES);
    return start;
}

static int64_t table_size(const Window *window, int tick) {
    int64_t size = 1;
    while (size < window_slices(window, tick))
        size *= 2;
    return size;
}

// An upper bound on what a tile takes.
static size_t scratch_bytes(const Job *job) {
    const Pipeline *pipeline = job->pipeline;
    const Tiling *tiling = job->tiling;
    size_t bytes = (size_t)tiling->slice_count * ((size_t)tiling->slice_bytes + sizeof(void *)) +
                   2 * job->slack_bytes + 4 * (size_t)LINE_BYTES;
    for (int i = 0; i < pipeline->window_count; i++) {
        bytes += sizeof(WindowState) + LINE_BYTES;
        if (pipeline->windows[i].last_step >= 0)
            bytes += (size_t)table_size(&pipeline->windows[i], tiling->tick) * sizeof(void *);
    }
    for (const Step *step = pipeline->steps; step < pipeline->steps + pipeline->step_count; step++)
        bytes += sizeof(StepState) + LINE_BYTES +
                 (size_t)(step->input_count + step->output_count) * sizeof(Port *);
    return bytes;
}

static Context context_at(const Job *job, int iteration) {
    Context at = cpu_context(job->cpu, job->launch);
    if (job->counter == SWEEP_PASSES) {
        at.pass += iteration;
    } else {
        at.step += iteration;
        at.clock += iteration * job->cpu->host.setup.program->clock_count;
    }
    return at;
}

static char *cell_in(const Port *port, size_t cell_bytes, int64_t x, int64_t row, int64_t slice) {
    return (char *)port->slices[slice & port->mask] +
           (port->offset + x + row * port->pitch) * (int64_t)cell_bytes;
}

// Where an index on an open axis is held: in a halo, or else at the far end.
static int64_t held_index(const Job *job, int axis, int64_t index) {
    const Setup *setup = &job->cpu->host.setup;
    const Grid *grid = &setup->program->grid;
    if ((index >= 0 && index < job->size[axis]) ||
        (setup->split && axis == loop_axis(grid, grid_slab_axis(grid))))
        return index;
    return cusim_wrap(index, job->size[axis]);
}

static const void *buffer_of(const Job *job, const Window *window) {
    return (window->kind == WINDOW_INPUT ? job->launch->in : job->launch->out)[window->field];
}

// Extends the slices that a window holds up to `end`.
static void hold(Tile *tile, int number, int64_t end) {
    const Job *job = tile->job;
    const Window *window = &job->pipeline->windows[number];
    WindowState *state = &tile->windows[number];
    const Port port = state->port;
    int64_t slice = state->end;
    state->end = end;
    if (window->kind == WINDOW_SCRATCH) {
        for (; slice < end; slice++)
            port.slices[slice & port.mask] = tile->free_slices[--tile->free_count];
        return;
    }
    const Host *host = &job->cpu->host;
    const void *buffer = buffer_of(job, window);
    bool flat = host->setup.program->grid.dimensions == 2;
    for (; slice < end; slice++) {
        int64_t held = held_index(job, ALONG_SLICES, slice);
        port.slices[slice & port.mask] =
            host_cell(host, buffer, host->layout.held.begin[0], flat ? held : 0, flat ? 0 : held);
    }
}

static void let_go(Tile *tile, WindowState *state, int64_t end) {
    for (end = least(end, state->end); state->first < end; state->first++)
        tile->free_slices[tile->free_count++] = state->port.slices[state->first & state->port.mask];
}

static int64_t line_start(const Job *job, int64_t x) {
    return x & -job->line;
}

// Each axis's rims span those of the axes before it, which gives corners their order.
static void open_rims(Tile *tile, const Window *window, WindowState *state, Box cells) {
    const Job *job = tile->job;
    const Program *program = job->cpu->host.setup.program;
    const Walls *walls = &job->cpu->walls;
    Rim *rim = state->rims;
    for (int axis = 0; axis < AXES; axis++) {
        Box whole = cells;
        int64_t reach = window->reach[axis], size = job->size[axis];
        int64_t low = greatest(-reach, tile->box.begin[axis] - window->margin[axis]);
        int64_t high = least(size + reach, tile->box.end[axis] + window->margin[axis]);
        for (int side = 0; side < 2; side++) {
            if (!job->tiling->closed[axis] || (side ? high <= size : low >= 0))
                continue;
            int wall = walls_find(walls, &program->views[window->view],
                                  loop_axis(&program->grid, axis), side);
            *rim = (Rim){walls->walls[wall].function,
                         context_at(job, (int)greatest(window->iteration, 0))};
            memcpy(rim->at.begin, cells.begin, sizeof cells.begin);
            memcpy(rim->at.end, cells.end, sizeof cells.end);
            rim->at.ports = &state->self;
            rim->at.begin[axis] = side ? size : low;
            rim->at.end[axis] = side ? high : 0;
            *(side ? &whole.end[axis] : &whole.begin[axis]) = side ? high : low;
            if (axis == ALONG_SLICES)
                *(side ? &state->high : &state->low) = rim;
            else
                state->rim_count++;
            rim++;
        }
        cells = whole;
        cells.begin[0] = line_start(job, cells.begin[0]);
    }
}

static void open_window(Tile *tile, int number, const Box *cells) {
    const Job *job = tile->job;
    const Tiling *tiling = job->tiling;
    const Layout *layout = &job->cpu->host.layout;
    const Window *window = &job->pipeline->windows[number];
    WindowState *state = &tile->windows[number];
    int64_t size = table_size(window, tiling->tick);
    state->port = (Port){take(tile, (size_t)size, sizeof(void *)), size - 1, -layout->held.begin[0],
                         layout->pitch};
    state->self = &state->port;
    state->rim_count = 0;
    state->low = state->high = NULL;
    if (window->kind == WINDOW_SCRATCH) {
        state->port.pitch = tiling->pitch;
        state->port.offset = tiling->pad[0] - tile->box.begin[0] +
                             (tiling->pad[1] - tile->box.begin[1]) * tiling->pitch;
    }
    if (window->view >= 0)
        open_rims(tile, window, state, *cells);
    state->first = state->end = state->low ? state->low->at.begin[2] : cells->begin[2];
    hold(tile, number, cells->begin[2]);
}

static void open_step(Tile *tile, const Step *step, StepState *state) {
    const Job *job = tile->job;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t begin = tile->box.begin[axis] - step->margin[axis];
        int64_t end = tile->box.end[axis] + step->margin[axis];
        bool closed = job->tiling->closed[axis];
        state->cells.begin[axis] = closed ? greatest(begin, 0) : begin;
        state->cells.end[axis] = closed ? least(end, job->size[axis]) : end;
    }
    state->at = context_at(job, step->iteration);
    memcpy(state->at.begin, state->cells.begin, sizeof state->at.begin);
    memcpy(state->at.end, state->cells.end, sizeof state->at.end);
    state->at.begin[0] = line_start(job, state->at.begin[0]);
    int count = step->input_count + step->output_count;
    const Port **ports = take(tile, (size_t)count, sizeof *ports);
    state->at.ports = ports;
    for (int i = 0; i < count; i++) {
        ports[i] = &tile->windows[step->windows[i]].port;
        if (i >= step->input_count)
            open_window(tile, step->windows[i], &state->cells);
    }
}

static bool is_used_by(const Step *step, int window) {
    for (int i = 0; i < step->input_count + step->output_count; i++)
        if (step->windows[i] == window)
            return true;
    return false;
}

// Has a loop prefetch one slice in each of its jams of a buffer: what the next tick needs, or only
// the next row if the loop itself takes it, since whole planes would crowd the cache.
static void add_stream(const Job *job, const Step *step, int number, int slice, Context *at) {
    const Layout *layout = &job->cpu->host.layout;
    const Window *window = &job->pipeline->windows[number];
    bool flat = job->cpu->host.setup.program->grid.dimensions == 2;
    at->pitch = layout->pitch;
    at->plane = flat ? layout->pitch : layout->plane;
    int64_t lead = (slice - layout->held.begin[flat ? 1 : 2]) * at->plane - layout->held.begin[0];
    if (!flat && is_used_by(step, number))
        lead += at->pitch;
    else
        lead += (job->tiling->tick + window->margin[2] - step->margin[2]) * at->plane;
    at->streams[at->stream_count++] =
        (uintptr_t)buffer_of(job, window) + (uintptr_t)lead * job->cpu->host.cell_bytes;
}

// Has the loops take turns to prefetch what will be read and written in memory, which then moves
// while they compute.
static void share_prefetching(Tile *tile) {
    const Job *job = tile->job;
    const Pipeline *pipeline = job->pipeline;
    // With nothing to ask for, a loop asks for cells that are in cache.
    for (StepState *state = tile->steps; state < tile->steps + pipeline->step_count; state++)
        state->at.streams[0] =
            (uintptr_t)tile->slices - (uintptr_t)state->at.begin[0] * job->cpu->host.cell_bytes;
    int number = pipeline->window_count - 1, slice = 0;
    for (int turn = 0; job->size[2] > 1 && turn < MOST_STREAMS * pipeline->step_count; turn++) {
        while (number >= 0 && (pipeline->windows[number].kind == WINDOW_SCRATCH ||
                               pipeline->windows[number].last_step < 0))
            number--;
        if (number < 0)
            return;
        const Step *step = &pipeline->steps[turn % pipeline->step_count];
        Context *at = &tile->steps[turn % pipeline->step_count].at;
        if (step->kind != STEP_LOOP || at->stream_count == step->loop->streams)
            continue;
        add_stream(job, step, number, slice, at);
        if (++slice >= step->loop->jam) {
            slice = 0;
            number--;
        }
    }
}

static void copy(const Tile *tile, const Step *step, const StepState *state) {
    const Job *job = tile->job;
    const Context *at = &state->at;
    size_t bytes = job->cpu->host.cell_bytes;
    bool fetches = job->pipeline->windows[step->windows[0]].kind == WINDOW_INPUT;
    int64_t begin = state->cells.begin[0], end = state->cells.end[0];
    for (int64_t slice = at->begin[2]; slice < at->end[2]; slice++)
        for (int64_t row = at->begin[1]; row < at->end[1]; row++) {
            int64_t from_row = fetches ? held_index(job, ALONG_ROWS, row) : row;
            char *to = cell_in(at->ports[1], bytes, begin, row, slice);
            for (int64_t x = begin, count; x < end; x += count, to += (size_t)count * bytes) {
                int64_t from = fetches ? held_index(job, ALONG_X, x) : x;
                count =
                    fetches && from < job->size[0] ? least(end - x, job->size[0] - from) : end - x;
                memcpy(to, cell_in(at->ports[0], bytes, from, from_row, slice),
                       (size_t)count * bytes);
            }
            // Left alone, unused lanes would decay pass after pass into slow subnormal numbers.
            if (end & (job->line - 1))
                memset(to, 0, (size_t)(-end & (job->line - 1)) * bytes);
        }
}

static void fold(const Tile *tile, const Step *step, const Context *at) {
    const Pipeline *pipeline = tile->job->pipeline;
    const Stage *stage = step->loop->stage;
    Type type = pipeline->windows[step->windows[0]].type;
    for (int64_t slice = at->begin[2]; slice < at->end[2]; slice++)
        for (int64_t row = at->begin[1]; row < at->end[1]; row++)
            for (int64_t x = at->begin[0]; x < at->end[0]; x += SUM_RUN) {
                Folded folded = cpu_fold(tile->job->cpu, type,
                                         cell_in(at->ports[0], type_size(type), x, row, slice),
                                         (int)least(at->end[0] - x, SUM_RUN));
                for (int i = 0; i < stage->reduce.count; i++)
                    if (pipeline->folded[i] == step->windows[0])
                        cpu_add_folded(stage->reduce.reductions[i].kind, &folded,
                                       &tile->partials[i]);
            }
}

// Fills what lies beyond the walls, now that slices [first, end) are made.
static void fill_rims(Tile *tile, int number, int64_t first, int64_t end) {
    WindowState *state = &tile->windows[number];
    for (Rim *rim = state->rims; rim < state->rims + state->rim_count; rim++) {
        rim->at.begin[2] = first;
        rim->at.end[2] = end;
        rim->fill(&rim->at);
    }
    bool complete = end == tile->job->size[2];
    if (state->low) {
        // Slice -k needs slice k at most, or any slice if the axis is shorter than that.
        Context at = state->low->at;
        at.begin[2] = complete ? at.begin[2] : greatest(at.begin[2], 1 - end);
        state->low->fill(&at);
        state->low->at.end[2] = at.begin[2];
        if (at.begin[2] == state->low->at.begin[2])
            state->low = NULL;
    }
    if (state->high && complete) {
        hold(tile, number, state->high->at.end[2]);
        state->high->fill(&state->high->at);
    }
}

static void run_step(Tile *tile, int number, int64_t position) {
    const Pipeline *pipeline = tile->job->pipeline;
    const Step *step = &pipeline->steps[number];
    StepState *state = &tile->steps[number];
    int count = step->input_count + step->output_count, tick = tile->job->tiling->tick;
    int64_t first = greatest(position + step->margin[2], state->cells.begin[2]);
    int64_t end = least(position + step->margin[2] + tick, state->cells.end[2]);
    if (first < end) {
        state->at.begin[2] = first;
        state->at.end[2] = end;
        for (int i = step->input_count; i < count; i++)
            hold(tile, step->windows[i], end);
        if (step->kind == STEP_LOOP)
            step->loop->function(&state->at);
        else if (step->kind == STEP_COPY)
            copy(tile, step, state);
        else if (step->kind == STEP_FOLD)
            fold(tile, step, &state->at);
        for (int i = step->input_count; i < count; i++)
            fill_rims(tile, step->windows[i], first, end);
    }
    for (int i = 0; i < count; i++) {
        const Window *window = &pipeline->windows[step->windows[i]];
        if (window->last_step == number && window->kind == WINDOW_SCRATCH)
            let_go(tile, &tile->windows[step->windows[i]], position + tick + window->trail);
    }
}

static void run_tile(void *context, int64_t number, int thread) {
    const Job *job = context;
    const Pipeline *pipeline = job->pipeline;
    const Tiling *tiling = job->tiling;
    const Scratch *scratch = &job->cpu->scratch[thread];
    Tile tile = {job, tiling_tile(tiling, number), .partials = scratch->partials,
                 .unused = scratch->bytes + job->slack_bytes};
    tile.slices = take(&tile, (size_t)tiling->slice_count, (size_t)tiling->slice_bytes);
    tile.unused += job->slack_bytes;
    tile.free_slices = take(&tile, (size_t)tiling->slice_count, sizeof *tile.free_slices);
    for (int64_t i = tiling->slice_count - 1; i >= 0; i--)
        tile.free_slices[tile.free_count++] = tile.slices + i * tiling->slice_bytes;
    tile.windows = take(&tile, (size_t)pipeline->window_count, sizeof *tile.windows);
    tile.steps = take(&tile, (size_t)pipeline->step_count, sizeof *tile.steps);
    int64_t position = tile.box.begin[2];
    for (int i = 0; i < pipeline->step_count; i++) {
        open_step(&tile, &pipeline->steps[i], &tile.steps[i]);
        position = least(position, tile.steps[i].cells.begin[2] - pipeline->steps[i].margin[2]);
    }
    share_prefetching(&tile);
    assert(tile.unused <= scratch->bytes + scratch->capacity);
    for (; position < tile.box.end[2]; position += tiling->tick)
        for (int i = 0; i < pipeline->step_count; i++)
            run_step(&tile, i, position);
}

Status tile_launch(Cpu *cpu, const Pipeline *pipeline, const Tiling *tiling, SweepCounter counter,
                   const Launch *launch, Error *error) {
    const Grid *grid = &cpu->host.setup.program->grid;
    Job job = {cpu,
               pipeline,
               tiling,
               counter,
               launch,
               .line = LINE_BYTES / (int64_t)cpu->host.cell_bytes,
               .slack_bytes = (size_t)(tiling->pad[0] + FILTER_SLACK) * sizeof(double)};
    for (int axis = 0; axis < AXES; axis++)
        job.size[loop_axis(grid, axis)] = grid->size[axis];
    // Loops write whole lines.
    assert(tiling->box.begin[0] % tiling->unit == 0);
    assert(tiling->box.end[0] % job.line == 0 || tiling->box.end[0] == job.size[0]);
    TRY(cpu_reserve(cpu, tiling->threaded, scratch_bytes(&job), error));
    cpu_run(cpu, tiling->threaded ? tiling->cycles * cpu->machine.threads : 0, tiling_count(tiling),
            run_tile, &job);
    return STATUS_OK;
}
