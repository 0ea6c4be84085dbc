// The streaming kernel as a FusedFamily.
#include "kernels/cuda/fused.h"

#include "base/numbers.h"
#include "kernels/cuda/packing.h"
#include "kernels/cuda/stream/plan.h"
#include "kernels/cuda/stream/source.h"
#include "kernels/cuda/templates/stream_launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REMEMBERED_DIVISIONS = 8, SHAPE_NUMBERS = 9 };

// One shape of the sweep.
typedef struct {
    StreamJob job; // for its shape
    Design design;
    StreamResults results;
    int shared_bytes;
    GpuModule module;
    GpuFunction function;
    // A split grid is launched in a few ranges, again and again.
    struct {
        Box box;
        Division division;
    } divisions[REMEMBERED_DIVISIONS];
    int division_count;
} Variant;

typedef struct {
    Fused fused;
    Gpu *gpu;
    StreamJob job;
    Variant **variants; // the first makes whole passes, and the others what is left over
    int variant_count;
    Exchange exchange;
    bool is_trusted; // not to spill, or else it was asked for by name
} Stream;

static void free_variant(Variant *variant) {
    text_free(&variant->module.source);
    free(variant);
}

// Returns false if the finished kernel needs more shared memory than the planner foresaw.
static bool add_variant(Stream *stream, const Design *design) {
    static const char *const name = FUSED_KERNEL_NAME;
    Variant *variant = memory_new(1, sizeof *variant);
    variant->design = *design;
    variant->job = stream_job_for(&stream->job, &design->shape);
    variant->module = (GpuModule){.names = &name, .functions = &variant->function, .count = 1};
    stream_results(&variant->job, &design->shape, &variant->results);
    variant->shared_bytes =
        stream_emit(&variant->module.source, &variant->job, &design->shape, &variant->results);
    if (variant->shared_bytes > stream->gpu->limits.block_shared_bytes) {
        free_variant(variant);
        return false;
    }
    *APPEND(stream->variants, stream->variant_count) = variant;
    return true;
}

static void name_shape(const StreamShape *shape, char *name, size_t size) {
    (void)snprintf(name, size, "stream %d,%d,%d,%d,%d,%d,%d,%d,%d", shape->cells[0],
                   shape->cells[1], shape->threads[0], shape->threads[1], shape->levels,
                   shape->pipe_stages, shape->ring, shape->resident, shape->unroll);
}

static bool read_shape(const char *name, StreamShape *shape) {
    int n[SHAPE_NUMBERS];
    if (!fused_read_name(name, "stream", n, SHAPE_NUMBERS))
        return false;
    *shape = (StreamShape){{n[0], n[1]}, {n[2], n[3]}, n[4], n[5], n[6], n[7], n[8]};
    return true;
}

static bool add_planned_variant(Stream *stream, PlanGoal goal) {
    Design designs[MOST_DESIGNS];
    goal.exchange = stream->exchange;
    int count = plan_choose(&stream->gpu->limits, &stream->job, goal, designs);
    for (int i = 0; i < count; i++)
        if (add_variant(stream, &designs[i]))
            return true;
    return false;
}

// Planning takes milliseconds, so the shape is left to later engines.
static void add_remainder(Stream *stream, int64_t steps) {
    Heritage *heritage = stream->gpu->setup.heritage;
    char name[64], key[96];
    name_shape(&stream->variants[0]->design.shape, name, sizeof name);
    (void)snprintf(key, sizeof key, "%d steps after %s", (int)steps, name);
    const char *known = heritage_recall(heritage, key);
    StreamShape shape;
    Design design;
    if (known && read_shape(known, &shape) &&
        plan_adopt(&stream->gpu->limits, &stream->job, &shape, &design) &&
        add_variant(stream, &design))
        return;
    PlanGoal goal = {(int)steps, steps, .for_remainder = true, .cautious = true};
    if (!add_planned_variant(stream, goal))
        return;
    name_shape(&stream->variants[stream->variant_count - 1]->design.shape, name, sizeof name);
    heritage_remember(heritage, key, name);
}

static void stream_free(Fused *fused) {
    Stream *stream = (Stream *)fused;
    for (int i = 0; i < stream->variant_count; i++)
        free_variant(stream->variants[i]);
    free(stream->variants);
    free(stream);
}

static void add_offer(Gpu *gpu, const StreamJob *job, const Wish *wish, const Design *design,
                      bool is_trusted, Offers *offers) {
    Stream *stream = memory_new(1, sizeof *stream);
    *stream =
        (Stream){{&stream_family}, gpu, *job, .exchange = wish->exchange, .is_trusted = is_trusted};
    if (!add_variant(stream, design)) {
        stream_free(&stream->fused);
        return;
    }
    const StreamShape *shape = &design->shape;
    Offer *offer = APPEND(offers->items, offers->count);
    *offer = (Offer){stream, stream_depth(shape), design->seconds,
                     .rows = job->program->grid.dimensions == 3 ? design->tilings[1].stride : 0,
                     .is_tentative = !is_trusted};
    name_shape(shape, offer->name, sizeof offer->name);
}

static void stream_plan(Gpu *gpu, const Sweep *sweep, const Wish *wish, Offers *offers) {
    StreamJob job;
    Design designs[MOST_DESIGNS];
    StreamShape shape = {0};
    if ((wish->name && !read_shape(wish->name, &shape)) ||
        !stream_job_init(&job, &gpu->setup, sweep, &offers->why_not))
        return;
    if (wish->name) {
        if (stream_depth(&shape) <= wish->limit && plan_adopt(&gpu->limits, &job, &shape, designs))
            add_offer(gpu, &job, wish, designs, true, offers);
        return;
    }
    PlanGoal goal = {wish->limit, sweep->iterations, .exchange = wish->exchange};
    int count = plan_choose(&gpu->limits, &job, goal, designs);
    for (int i = 0; i < count && offers->count < wish->count; i++)
        add_offer(gpu, &job, wish, &designs[i], !designs[i].may_spill, offers);
    if (offers->count == 0)
        text_add(&offers->why_not,
                 "what a step keeps of its neighbours does not fit on a multiprocessor");
}

static Division divide(const Stream *stream, const Variant *variant, const Box *box) {
    return cost_divide(&stream->gpu->limits, &variant->job, &variant->design, box);
}

static Tiling tiling_within(const Variant *variant, int side, const Box *box) {
    const Design *design = &variant->design;
    return stream_tiling_within(&variant->job, &design->shape, side, design->tilings[side], box);
}

static void stream_describe(const Fused *fused, Text *line) {
    const Stream *stream = (const Stream *)fused;
    const Variant *variant = stream->variants[0];
    const StreamShape *shape = &variant->design.shape;
    const Box *owned = &stream->gpu->setup.owned;
    const Tiling tilings[] = {tiling_within(variant, 0, owned), tiling_within(variant, 1, owned)};
    Division division = divide(stream, variant, owned);
    text_printf(line, "streaming kernel, shape %d,%d,%d,%d,%d,%d,%d,%d: ", shape->cells[0],
                shape->cells[1], shape->threads[0], shape->threads[1], shape->levels,
                shape->pipe_stages, shape->ring, shape->resident);
    text_printf(line, "tiles of %d", tilings[0].width);
    if (variant->job.sides == 2)
        text_printf(line, " x %d", tilings[1].width);
    text_printf(line, " cells, %lld x %lld x %d blocks of %d threads, ",
                (long long)tilings[0].count, (long long)tilings[1].count, division.blocks,
                stream_block_threads(&variant->job, shape));
    text_add_size(line, variant->shared_bytes);
    text_add(line, " shared");
}

static GpuModule *stream_module(Fused *fused) {
    return &((Stream *)fused)->variants[0]->module;
}

// The most of `remaining` iterations that a variant makes in one launch, with pipeline stages left
// out.
static int usable_depth(const Variant *variant, int64_t remaining) {
    const StreamShape *shape = &variant->design.shape;
    return (int)least(shape->pipe_stages, remaining / shape->levels) * shape->levels;
}

static Variant *deepest_variant(const Stream *stream, int64_t remaining) {
    Variant *deepest = stream->variants[0];
    for (int i = 1; i < stream->variant_count; i++)
        if (usable_depth(stream->variants[i], remaining) > usable_depth(deepest, remaining))
            deepest = stream->variants[i];
    return deepest;
}

// Spills can halve the speed, so an untimed shape that has them gives way to a smaller one.
static void avoid_spills(Stream *stream) {
    Variant *first = stream->variants[0];
    PlanGoal goal = {stream_depth(&first->design.shape), stream->job.sweep->iterations,
                     .cautious = true};
    if (!stream->is_trusted && first->function.local_bytes > 0 &&
        add_planned_variant(stream, goal)) {
        stream->variants[0] = stream->variants[--stream->variant_count];
        free_variant(first);
    }
    stream->is_trusted = true;
}

static Status stream_fit(Fused *fused, int64_t remaining, int *depth, Error *error) {
    Stream *stream = (Stream *)fused;
    if (!stream->is_trusted)
        avoid_spills(stream);
    // A remainder's shape may fail where a shallower one does not.
    for (int64_t want = remaining; usable_depth(deepest_variant(stream, remaining), remaining) == 0;
         want--) {
        if (want == 0)
            return error_set(error, STATUS_MACHINE, "no kernel for a single step fits this GPU");
        add_remainder(stream, want);
    }
    Variant *variant = deepest_variant(stream, remaining);
    *depth = usable_depth(variant, remaining);
    return gpu_build(stream->gpu, (GpuModule *[]){&variant->module}, 1, error);
}

static Division remembered_division(const Stream *stream, Variant *variant, const Launch *launch) {
    for (int i = 0; i < least(variant->division_count, REMEMBERED_DIVISIONS); i++)
        if (!memcmp(&variant->divisions[i].box, &launch->box, sizeof(Box)))
            return variant->divisions[i].division;
    int place = variant->division_count++ % REMEMBERED_DIVISIONS;
    variant->divisions[place].box = launch->box;
    return variant->divisions[place].division = divide(stream, variant, &launch->box);
}

static Status stream_launch(Fused *fused, const Launch *launch, Error *error) {
    const Stream *stream = (Stream *)fused;
    const Gpu *gpu = stream->gpu;
    const Program *program = stream->job.program;
    const Layout *layout = &gpu->layout;
    Variant *variant = deepest_variant(stream, launch->depth);
    const Design *design = &variant->design;
    int axis = grid_slab_axis(&program->grid), pipe_stages = launch->depth / design->shape.levels;
    Division division = remembered_division(stream, variant, launch);
    struct {
        StreamLaunch launch;
        uintptr_t buffers[3 * MAX_STREAM_FIELDS];
    } arguments = {{.clock = gpu->clock + (ptrdiff_t)launch->clock_row * program->clock_count,
                    .scalars = gpu->scalars,
                    .step = launch->step,
                    .pass = launch->pass,
                    .leads_cones = launch->leads_cones,
                    .begin = (int)launch->box.begin[axis],
                    .end = (int)launch->box.end[axis],
                    .held_begin = (int)layout->held.begin[axis],
                    .held_end = (int)layout->held.end[axis],
                    .span = division.span,
                    .lead = division.lead,
                    .uncut = division.uncut,
                    .pipe_stages = pipe_stages},
                   {0}};
    uintptr_t *buffer = arguments.buffers;
    for (int i = 0; i < stream->job.input_count; i++)
        *buffer++ = packing_origin(gpu, stream->job.inputs[i], launch->in[stream->job.inputs[i]]);
    for (int i = 0; i < variant->results.count; i++, buffer++)
        if (variant->results.stored[pipe_stages - 1][i])
            *buffer = packing_origin(gpu, variant->results.fields[i],
                                     launch->out[variant->results.fields[i]]);
    GpuGeometry geometry = {.blocks = {1, 1, division.blocks},
                            .threads = {stream_stage_threads(&design->shape),
                                        variant->job.is_flat ? 1 : pipe_stages, 1},
                            .shared_bytes = variant->shared_bytes,
                            .starts_early = true};
    for (int side = 0; side < 2; side++) {
        Tiling tiling = tiling_within(variant, side, &launch->box);
        geometry.blocks[side] = (unsigned)tiling.count;
        arguments.launch.sides[side] =
            (StreamSide){tiling.first, (int)launch->box.begin[side], (int)launch->box.end[side],
                         (int)layout->held.begin[side], (int)layout->held.end[side]};
    }
    return gpu_launch(stream->gpu, &variant->function, &geometry, &arguments, error);
}

const FusedFamily stream_family = {stream_plan, stream_describe, stream_module,
                                   stream_fit,  stream_launch,   stream_free};
