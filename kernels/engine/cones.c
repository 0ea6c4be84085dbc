// Gives the kernels of kernels/cones/ their tiles, and launches them.
#include "kernels/cones/tiles.h"
#include "kernels/engine/state.h"
#include "model/spans.h"

#include <stdlib.h>

_Static_assert(sizeof(ConeTerm) == sizeof(SpreadTerm), "terms go to the device as they are");

// Where the buffers of a field hold the indices of an axis.
static ConeAxis find_axis(const Engine *engine, int field, int axis) {
    const Program *program = engine->program;
    const Layout *layout = &engine->layouts[engine->plan.shapes[field]];
    const Box *held = &engine->layouts[0].held;
    const int64_t strides[AXES] = {1, layout->pitch, layout->plane};
    bool wraps = program->grid.periodic[axis] && engine->partition.counts[axis] == 1;
    ConeAxis own = {.stride = strides[axis], .period = wraps ? program->grid.size[axis] : 0};
    Spans spans = spans_between(held->begin[axis], held->end[axis]);
    bool skips = field_skips(program, field, axis);
    if (skips)
        spans = spans_intersection(spans, program->fields[field].stored[axis]);
    for (int i = 0; i < spans.count; i++) {
        int64_t begin = own.begin[i] = spans.begin[i];
        int64_t place = skips ? spans_place(program->fields[field].stored[axis], begin) : begin;
        own.end[i] = spans.end[i];
        own.shift[i] = begin - (place - layout->held.begin[axis]);
    }
    return own;
}

static void upload_axes(Engine *engine, ConeJob *job) {
    size_t count = AXES * (size_t)job->cones.field_count;
    ConeAxis *axes = memory_new(count, sizeof *axes);
    for (size_t i = 0; i < count; i++)
        axes[i] = find_axis(engine, job->cones.fields[i / AXES], (int)(i % AXES));
    ON_DEVICE(engine, reserve, count * sizeof *axes, axes, &job->axes);
    free(axes);
}

static void find_place(const Engine *engine, const Cones *cones, ConeTile *tile) {
    const Layout *layout = &engine->layouts[0];
    const int64_t strides[AXES] = {1, layout->pitch, layout->plane};
    tile->is_plain = true;
    for (int i = 0; i < cones->field_count; i++)
        tile->is_plain &= !field_is_packed(engine->program, cones->fields[i]);
    for (int axis = 0; axis < AXES; axis++) {
        int64_t first = tile->origin[axis] - layout->held.begin[axis];
        tile->is_plain &= first + tile->inside.begin[axis] >= 0 &&
                          first + tile->inside.end[axis] <= box_extent(&layout->held, axis);
        tile->place += first * strides[axis];
    }
}

// The three arrays share one allocation.
static void upload_list(Engine *engine, ConeJob *job, int number) {
    const Cones *cones = &job->cones;
    int sampling = number < cones->sampling_count ? cones->samplings[number] : NO_SAMPLING;
    Tiles tiles = tiles_new(cones, sampling, &engine->partition.owned, engine->spreads);
    for (int i = 0; i < tiles.count; i++)
        find_place(engine, cones, &tiles.tiles[i]);
    Text bytes = {0};
    text_append(&bytes, (const char *)tiles.tiles, (size_t)tiles.count * sizeof *tiles.tiles);
    size_t points = bytes.length;
    if (tiles.point_count > 0)
        text_append(&bytes, (const char *)tiles.points,
                    (size_t)tiles.point_count * sizeof *tiles.points);
    size_t sources = bytes.length;
    if (tiles.source_count > 0)
        text_append(&bytes, (const char *)tiles.sources,
                    (size_t)tiles.source_count * sizeof *tiles.sources);
    ConeList *list = &job->lists[number];
    void *memory = NULL;
    ON_DEVICE(engine, reserve, bytes.length, bytes.bytes, &memory);
    *list = (ConeList){memory, (void *)((uintptr_t)memory + points),
                       (void *)((uintptr_t)memory + sources), tiles.count, .sampling = sampling};
    job->reads_halos |= tiles.reads_halos;
    if (sampling == NO_SAMPLING && job->may_precede)
        ON_DEVICE(engine, reserve,
                  (size_t)(tiles.cells * cones->field_count) *
                      type_size(engine->program->precision),
                  NULL, &job->results);
    text_free(&bytes);
    tiles_free(&tiles);
}

static void upload_terms(Engine *engine) {
    Text terms = {0};
    for (const PointSpread *spread = engine->spreads;
         spread < engine->spreads + engine->program->point_set_count; spread++)
        if (spread->count > 0)
            text_append(&terms, (const char *)spread->terms,
                        (size_t)spread->starts[spread->count] * sizeof *spread->terms);
    ON_DEVICE(engine, reserve, terms.length, terms.bytes, &engine->terms);
    text_free(&terms);
}

void cones_open(Engine *engine) {
    const Program *program = engine->program;
    if (!engine_works(engine) || program->point_set_count == 0)
        return;
    for (int set = 0; set < program->point_set_count; set++)
        if (program->points[set].is_injected)
            engine->spreads[set] = spread_new(&program->points[set], &program->grid);
    upload_terms(engine);
    for (ConeJob *job = engine->plan.cone_jobs; job; job = job->next) {
        upload_axes(engine, job);
        for (int i = 0; i < job->cones.sampling_count + job->cones.injects; i++)
            upload_list(engine, job, i);
    }
}

void cones_close(Engine *engine) {
    for (int set = 0; engine->spreads && set < engine->program->point_set_count; set++)
        spread_free(&engine->spreads[set]);
}

static void submit(Engine *engine, const ConeJob *job, const Launch *pass, ConeWork *work) {
    Launch launch = *pass;
    launch.cones = work;
    if (work->tile_count > 0)
        ON_DEVICE(engine, launch, job->kernel, &launch);
    work->list_count = work->tile_count = 0;
    work->mode = CONES_PRECEDE; // a further launch has no pass just ahead of it
}

static void add_list(ConeWork *work, ConeList list) {
    work->lists[work->list_count++] = list;
    work->tile_count += list.count;
}

// Makes room for `count` entries, the first after `first` iterations.
static ConeList list_entries(Engine *engine, ConeList list, int first, int count, bool in_pass) {
    const Sampling *sampling = &engine->program->samplings[list.sampling];
    const EntryQueue *queue = &engine->queues[list.sampling];
    list.first = first;
    list.every = count > 1 ? (int)sampling->every : 1;
    list.last = first + (count - 1) * list.every;
    list.row = queue_add(engine, list.sampling, first, count, in_pass);
    list.row_count = queue->row_count;
    list.point_count = engine->program->points[sampling->set].count;
    list.rows = queue->rows;
    return list;
}

static ConeWork start_work(const Engine *engine, const ConeJob *job, const Launch *pass,
                           ConeMode mode) {
    return (ConeWork){.step = pass->step,
                      .pass = pass->pass,
                      .axes = job->axes,
                      .pitch = engine->layouts[0].pitch,
                      .plane = engine->layouts[0].plane,
                      .terms = engine->terms,
                      .results = job->results,
                      .mode = (int)mode,
                      .depth = pass->depth};
}

bool cones_have_work(const Engine *engine, const ConeJob *job, int depth) {
    bool found = job->lists[job->cones.sampling_count].count > 0;
    for (int i = 0; i < job->cones.sampling_count; i++)
        found |= job->lists[i].count > 0 &&
                 queue_next_due(engine, job->cones.samplings[i]) - engine->step < depth;
    return found;
}

void cones_launch(Engine *engine, const ConeJob *job, const Launch *pass, ConeMode mode) {
    const Cones *cones = &job->cones;
    ConeWork work = start_work(engine, job, pass, mode);
    if (cones->injects)
        add_list(&work, job->lists[cones->sampling_count]);
    for (int i = 0; mode != CONES_COMMIT && i < cones->sampling_count; i++) {
        if (work.list_count == CONE_LISTS)
            submit(engine, job, pass, &work);
        int64_t first = queue_next_due(engine, cones->samplings[i]) - engine->step;
        int64_t every = engine->program->samplings[cones->samplings[i]].every;
        if (first < pass->depth)
            add_list(&work, list_entries(engine, job->lists[i], (int)first,
                                         (int)divide_up(pass->depth - first, every), true));
    }
    submit(engine, job, pass, &work);
}

void cones_take_entry(Engine *engine, int sampling, const Launch *launch) {
    const ConeJob *job = engine->plan.entry_jobs[sampling];
    halo_begin(engine, job->halos);
    halo_finish(engine);
    ConeWork work = start_work(engine, job, launch, CONES_PRECEDE);
    add_list(&work, list_entries(engine, job->lists[0], 0, 1, false));
    submit(engine, job, launch, &work);
}
