#include "kernels/engine/stopwatch.h"

#include "base/clock.h"
#include "plan/rewrite.h"
#include "plan/stage.h"

#include <stdlib.h>

enum { MOST_LAUNCHES = 2000, SPOT_ALIGNMENT = 512 };

// A field's cells start `offset` bytes into a buffer. Those are numbered from 1.
typedef struct {
    int buffer;
    size_t offset;
} Spot;

// The buffers of one launch. Inputs come first. All are plain, and packed fields share some.
typedef struct {
    Spot *in, *out; // by field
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
                   .map = {arena_copy(&program->arena, &store, 1, sizeof store), .count = 1}};
    return arena_copy(&program->arena, &stage, 1, sizeof stage);
}

static void find_spots(const Stopwatch *watch, const bool *wanted, Spot *spots, Needs *needs) {
    const Supplier *supplier = watch->supplier;
    const Backend *backend = supplier->backend;
    size_t room = (size_t)backend->buffer_bytes(supplier->device, PLAIN_FIELD, &needs->held);
    Spot shared = {0};
    for (int field = 0; field < supplier->program->field_count; field++) {
        if (!wanted[field])
            continue;
        if (!field_is_packed(supplier->program, field)) {
            spots[field] = (Spot){++needs->count, 0};
            continue;
        }
        size_t bytes = (size_t)backend->buffer_bytes(supplier->device, field, &needs->held);
        if (!shared.buffer || shared.offset + bytes > room)
            shared = (Spot){++needs->count, 0};
        spots[field] = shared;
        shared.offset += (size_t)round_up((int64_t)bytes, SPOT_ALIGNMENT);
    }
}

// A general kernel runs the one stage of its group that computes.
static Sweep find_launched(const Program *program, const Group *group, const bool *all) {
    for (int i = 0; !group->fused && i < group->sweep.stage_count; i++)
        if (stage_computes(program, &group->sweep.stages[i]))
            return (Sweep){&group->sweep.stages[i], 1, .live = all};
    return group->sweep;
}

static Needs find_needs(const Stopwatch *watch, const Group *group, const Offer *offer) {
    const Program *program = watch->supplier->program;
    size_t fields = (size_t)program->field_count;
    Needs needs = {.in = memory_new(fields, sizeof(Spot)), .out = memory_new(fields, sizeof(Spot))};
    bool *wanted = memory_new(fields, sizeof *wanted), *all = memory_new(fields, sizeof *all);
    int *sources = memory_new(fields, sizeof *sources), reach[AXES];
    Sweep sweep = find_launched(program, group, memset(all, true, fields));
    sweep_reach(program, &sweep, reach);
    int64_t halo[AXES];
    for (int axis = 0; axis < AXES; axis++)
        halo[axis] = (int64_t)offer->depth * reach[axis];
    needs.held = partition_held(watch->supplier->partition, halo);
    stages_step_back(program, sweep.stages, sweep.stage_count, wanted);
    find_spots(watch, wanted, needs.in, &needs);
    needs.inputs = needs.count;
    sweep_sources(program, &sweep, offer->depth, sources);
    bool in_place = !group->fused && offer->writes_in_place; // such a kernel is slow otherwise
    for (size_t field = 0; field < fields; field++) {
        wanted[field] = sources[field] == SOURCE_WRITTEN && !in_place;
        if (sources[field] == SOURCE_WRITTEN && in_place)
            needs.out[field] = needs.in[field];
    }
    find_spots(watch, wanted, needs.out, &needs);
    free(sources);
    free(all);
    free(wanted);
    return needs;
}

static void *address_of(const Stopwatch *watch, Spot spot) {
    return spot.buffer ? (char *)watch->buffers[spot.buffer - 1] + spot.offset : NULL;
}

static void free_needs(Needs *needs) {
    free(needs->in);
    free(needs->out);
}

bool stopwatch_fits(const Stopwatch *watch, const Group *group, const Offer *offer) {
    const Supplier *supplier = watch->supplier;
    Needs needs = find_needs(watch, group, offer);
    double bytes =
        needs.count * supplier->backend->buffer_bytes(supplier->device, PLAIN_FIELD, &needs.held);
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
    Status status = supplier->backend->allocate(supplier->device, PLAIN_FIELD, &needs->held,
                                                needs->count, buffers, &layout, error);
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
    Launch launch = {in, out, supplier->partition->owned, .depth = offer->depth};
    Status status;
    TRY_OR_CLEAN(allocate(watch, &needs, error));
    TRY_OR_CLEAN(fill_inputs(watch, needs.inputs, launch, out, error));
    for (size_t field = 0; field < fields; field++) {
        in[field] = address_of(watch, needs.in[field]);
        out[field] = address_of(watch, needs.out[field]);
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
