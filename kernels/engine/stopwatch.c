#include "kernels/engine/stopwatch.h"

#include "base/clock.h"
#include "plan/rewrite.h"
#include "plan/stage.h"

#include <stdlib.h>

enum { MOST_LAUNCHES = 2000 };

// The buffers of one launch, by field, numbered from 1. Inputs come first.
typedef struct {
    int *in, *out;
    int inputs, count;
    Box held;
} Needs;

const Stage *stopwatch_make_fill(Program *program) {
    Graph *graph = &program->graph;
    Type real = program->precision;
    NodeId x = rewrite_index(program, 0, 0), y = rewrite_index(program, 1, 0);
    NodeId z = graph_add(
        graph, (Node){.op = OP_ADD,
                      .type = TYPE_INT,
                      .operand = {rewrite_index(program, 2, 0),
                                  graph_add(graph, (Node){.op = OP_STEP, .type = TYPE_INT})}});
    NodeId noise = graph_add(graph, (Node){.op = OP_UNIFORM, .type = real, .operand = {x, y, z}});
    NodeId eighth = graph_add(graph, (Node){.op = OP_CONSTANT, .type = real, .real = 0.125});
    NodeId one = graph_add(graph, (Node){.op = OP_CONSTANT, .type = real, .real = 1});
    Store store = {
        rewrite_add_field(program, (Field){.name = "trial"}),
        graph_add(graph, (Node){.op = OP_FMA, .type = real, .operand = {noise, eighth, one}})};
    Stage stage = {.kind = STAGE_MAP,
                   .map = {arena_copy(&program->arena, &store, 1, sizeof store), 1}};
    return arena_copy(&program->arena, &stage, 1, sizeof stage);
}

static Needs find_needs(const Stopwatch *watch, const Group *group, const Offer *offer) {
    const Program *program = watch->supplier->program;
    size_t fields = (size_t)program->field_count;
    Needs needs = {.in = memory_new(fields, sizeof(int)), .out = memory_new(fields, sizeof(int))};
    bool *read = memory_new(fields, sizeof *read), *all = memory_new(fields, sizeof *all);
    Sweep sweep = group->sweep;
    stages_step_back(program, sweep.stages, sweep.stage_count, read);
    for (size_t field = 0; field < fields; field++)
        needs.in[field] = read[field] ? ++needs.count : 0;
    needs.inputs = needs.count;
    // A general kernel sees the fields under the names that they have at its own stage.
    for (int i = 0; !group->fused && i < group->sweep.stage_count; i++) {
        const Stage *stage = &group->sweep.stages[i];
        if (stage_computes(program, stage)) {
            sweep = (Sweep){stage, 1, .live = memset(all, true, fields)};
            break;
        }
        int *before = memcpy(needs.out, needs.in, fields * sizeof(int));
        for (int k = 0; k < stage->map.count; k++)
            needs.in[stage->map.stores[k].field] =
                before[store_renamed(program, &stage->map.stores[k])];
    }
    sweep_sources(program, &sweep, offer->depth, needs.out);
    for (size_t field = 0; field < fields; field++)
        needs.out[field] = needs.out[field] == SOURCE_WRITTEN ? ++needs.count : 0;
    int reach[AXES];
    sweep_reach(program, &sweep, reach);
    needs.held = slab_held(watch->slab, (int64_t)offer->depth * reach[watch->slab->axis]);
    free(all);
    free(read);
    return needs;
}

static void free_needs(Needs *needs) {
    free(needs->in);
    free(needs->out);
}

bool stopwatch_fits(const Stopwatch *watch, const Group *group, const Offer *offer) {
    const Supplier *supplier = watch->supplier;
    Needs needs = find_needs(watch, group, offer);
    double bytes = needs.count * supplier->backend->buffer_bytes(supplier->device, &needs.held);
    free_needs(&needs);
    return bytes <= 0.9 * watch->free_bytes;
}

static Status wait_for_device(const Supplier *supplier, Error *error) {
    bool reached;
    TRY(supplier->backend->place_fence(supplier->device, 0, error));
    return supplier->backend->check_fence(supplier->device, 0, true, &reached, error);
}

Status stopwatch_release(Stopwatch *watch, Error *error) {
    const Supplier *supplier = watch->supplier;
    Status status = watch->buffers ? wait_for_device(supplier, error) : STATUS_OK;
    if (watch->buffers && status == STATUS_OK)
        status = supplier->backend->release(supplier->device, watch->buffers, watch->buffer_count,
                                            error);
    free(watch->buffers);
    watch->buffers = NULL;
    watch->buffer_count = watch->filled = 0;
    return status;
}

// Times and reductions are all 1.
static Status prepare_device(Stopwatch *watch, Error *error) {
    const Supplier *supplier = watch->supplier;
    const Program *program = supplier->program;
    size_t count = (size_t)program->clock_count * CLOCK_ROWS + (size_t)program->scalar_count;
    double *ones = memory_new(count, sizeof *ones);
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    Status status = supplier->backend->set_clock(supplier->device, ones, CLOCK_ROWS, error);
    if (status == STATUS_OK)
        status = supplier->backend->set_scalars(supplier->device, ones, error);
    free(ones);
    return status;
}

static Status allocate(Stopwatch *watch, const Needs *needs, Error *error) {
    const Supplier *supplier = watch->supplier;
    if (needs->count <= watch->buffer_count && !memcmp(&needs->held, &watch->held, sizeof(Box)))
        return STATUS_OK;
    TRY(stopwatch_release(watch, error));
    void **buffers = memory_new((size_t)needs->count, sizeof *buffers);
    Layout layout;
    Status status = supplier->backend->allocate(supplier->device, &needs->held, needs->count,
                                                buffers, &layout, error);
    if (status != STATUS_OK) {
        free(buffers);
        return status;
    }
    watch->buffers = buffers;
    watch->buffer_count = needs->count;
    watch->held = needs->held;
    return prepare_device(watch, error);
}

// Kernels slow down on NaN and subnormals, and a GPU draws less power on zeros.
static Status fill_inputs(Stopwatch *watch, int inputs, Launch launch, void **out, Error *error) {
    const Supplier *supplier = watch->supplier;
    void **slot = &out[watch->fill_stage->map.stores->field];
    for (launch.depth = 1; watch->filled < inputs; watch->filled++, launch.step++) {
        *slot = watch->buffers[watch->filled];
        TRY(supplier->backend->launch(supplier->device, watch->fill, &launch, error));
    }
    watch->filled = inputs;
    return STATUS_OK;
}

static Status time_launches(const Supplier *supplier, Kernel *kernel, const Launch *launch,
                            int count, double *seconds, Error *error) {
    TRY(wait_for_device(supplier, error));
    double began = clock_seconds();
    for (int i = 0; i < count; i++)
        TRY(supplier->backend->launch(supplier->device, kernel, launch, error));
    TRY(wait_for_device(supplier, error));
    *seconds = (clock_seconds() - began) / count;
    return STATUS_OK;
}

Status stopwatch_time(Stopwatch *watch, const Group *group, const Offer *offer, double at_least,
                      double *seconds, Error *error) {
    const Supplier *supplier = watch->supplier;
    size_t fields = (size_t)supplier->program->field_count;
    Needs needs = find_needs(watch, group, offer);
    void **in = memory_new(fields, sizeof *in), **out = memory_new(fields, sizeof *out);
    const Slab *slab = watch->slab;
    Launch launch = {in, out, slab->owned.begin[slab->axis], slab->owned.end[slab->axis],
                     .depth = offer->depth};
    Status status;
    TRY_OR_CLEAN(allocate(watch, &needs, error));
    TRY_OR_CLEAN(fill_inputs(watch, needs.inputs, launch, out, error));
    for (size_t field = 0; field < fields; field++) {
        in[field] = needs.in[field] ? watch->buffers[needs.in[field] - 1] : NULL;
        out[field] = needs.out[field] ? watch->buffers[needs.out[field] - 1] : NULL;
    }
    // The first launch also loads the kernel and touches new pages.
    TRY_OR_CLEAN(time_launches(supplier, offer->kernel, &launch, 1, seconds, error));
    int count = (int)fmin(MOST_LAUNCHES, ceil(at_least / fmax(*seconds, 1e-7)));
    TRY_OR_CLEAN(time_launches(supplier, offer->kernel, &launch, count, seconds, error));
    if (count * *seconds < at_least / 2 && count < MOST_LAUNCHES)
        status = time_launches(supplier, offer->kernel, &launch,
                               (int)fmin(MOST_LAUNCHES, at_least / fmax(*seconds, 1e-7)), seconds,
                               error);
done:
    free(in);
    free(out);
    free_needs(&needs);
    return status;
}
