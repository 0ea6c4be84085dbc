// The ring kernel as a FusedFamily.
#include "kernels/cuda/fused.h"
#include "kernels/cuda/packing.h"
#include "kernels/cuda/ring/plan.h"
#include "kernels/cuda/ring/source.h"
#include "kernels/cuda/templates/ring_launch.h"
#include "plan/stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A split grid is launched in a few ranges, again and again.
typedef struct {
    Box box;
    int span;
} KnownSpan;

// The kernel for one number of iterations.
typedef struct {
    RingShape shape;
    Levels *levels;
    RingSchedule schedule;
    RingWork work;
    GpuModule module;
    GpuFunction function;
    KnownSpan *spans;
    int span_count;
} Variant;

typedef struct {
    Fused fused;
    Gpu *gpu;
    const Sweep *sweep;
    RingShape shape;
    Variant **variants; // by depth, made when first needed
} RingKernel;

// Fewer iterations have smaller halos and rings, so the same shape serves.
static Variant *variant_at(const RingKernel *ring, int depth) {
    static const char *const name = FUSED_KERNEL_NAME;
    if (ring->variants[depth])
        return ring->variants[depth];
    Variant *variant = ring->variants[depth] = memory_new(1, sizeof *variant);
    variant->shape = ring->shape;
    variant->shape.depth = depth;
    variant->levels =
        interior_attach(levels_new(ring->gpu->setup.program, ring->sweep, ring->shape.form, depth));
    variant->shape.has_interior &= shape_suits_interior(&variant->shape, variant->levels);
    variant->schedule = schedule_new(variant->levels, &ring->shape.style);
    variant->work = ring_work(&variant->schedule);
    variant->module = (GpuModule){.names = &name, .functions = &variant->function, .count = 1};
    return variant;
}

static GpuModule *module_of(const RingKernel *ring, Variant *variant) {
    if (variant->module.source.length == 0)
        ring_emit(ring->gpu, &variant->shape, &variant->schedule, &variant->module.source);
    return &variant->module;
}

static void ring_free(Fused *fused) {
    RingKernel *ring = (RingKernel *)fused;
    for (int depth = 1; depth <= ring->shape.depth; depth++) {
        Variant *variant = ring->variants[depth];
        if (!variant)
            continue;
        text_free(&variant->module.source);
        free(variant->spans);
        ring_work_free(&variant->work);
        schedule_free(&variant->schedule);
        levels_free(variant->levels);
        free(variant);
    }
    free(ring->variants);
    free(ring);
}

static void add_offer(Gpu *gpu, const Sweep *sweep, const RingDesign *design, Offers *offers) {
    RingKernel *ring = memory_new(1, sizeof *ring);
    *ring = (RingKernel){{&ring_family},
                         gpu,
                         sweep,
                         design->shape,
                         memory_new((size_t)design->shape.depth + 1, sizeof(Variant *))};
    int computing = 0;
    for (int i = 0; i < sweep->stage_count; i++)
        computing += stage_computes(gpu->setup.program, &sweep->stages[i]);
    Offer *offer = APPEND(offers->items, offers->count);
    // With more stages, one that runs ahead could overwrite what an earlier one has yet to read.
    *offer = (Offer){ring,
                     design->shape.depth,
                     design->seconds,
                     .rows = gpu->setup.program->grid.dimensions == 3 ? design->shape.tile[1] : 0,
                     .writes_in_place = computing == 1,
                     .form = design->shape.form};
    Text numbers = {0};
    shape_write(&design->shape, &numbers);
    (void)snprintf(offer->name, sizeof offer->name, "ring %s", text_string(&numbers));
    text_free(&numbers);
}

static void ring_plan(Gpu *gpu, const Sweep *sweep, const Wish *wish, Offers *offers) {
    RingShape shape;
    RingDesign named;
    if (wish->name && !shape_read(wish->name, &shape))
        return;
    const char *obstacle = ring_obstacle(gpu->setup.program, sweep);
    if (obstacle) {
        text_add(&offers->why_not, obstacle);
        return;
    }
    if (wish->name) {
        shape.depth = (int)least(shape.depth, wish->limit);
        if (ring_adopt(gpu, sweep, wish, &shape, &named))
            add_offer(gpu, sweep, &named, offers);
        return;
    }
    int count;
    RingDesign *designs = ring_designs(gpu, sweep, wish, &count);
    for (int i = 0; i < least(count, wish->count); i++)
        add_offer(gpu, sweep, &designs[i], offers);
    free(designs);
}

static int span_for(const RingKernel *ring, Variant *variant, const Box *box) {
    for (int i = 0; i < variant->span_count; i++)
        if (!memcmp(&variant->spans[i].box, box, sizeof *box))
            return variant->spans[i].span;
    int span =
        ring_divide(ring->gpu, &variant->shape, &variant->schedule, &variant->work, box).span;
    *APPEND(variant->spans, variant->span_count) = (KnownSpan){*box, span};
    return span;
}

static unsigned shared_bytes(const Variant *variant) {
    return (unsigned)shape_place_rings(&variant->shape, &variant->schedule, NULL) *
           (unsigned)type_size(variant->levels->program->precision);
}

static void ring_describe(const Fused *fused, Text *line) {
    const RingKernel *ring = (const RingKernel *)fused;
    const Setup *setup = &ring->gpu->setup;
    const Grid *grid = &setup->program->grid;
    const RingShape *shape = &ring->shape;
    Variant *variant = variant_at(ring, shape->depth);
    int64_t slices = greatest(1, box_extent(&setup->owned, grid_slab_axis(grid))), kept = 0;
    for (int i = 0; i < variant->levels->source_count; i++)
        kept += variant->levels->sources[i].is_kept;
    text_add(line, "ring kernel, shape ring ");
    shape_write(shape, line);
    text_printf(line, ": tiles of %d", shape->tile[0]);
    if (grid->dimensions == 3)
        text_printf(line, " x %d", shape->tile[1]);
    text_printf(line, " cells, %lld x %lld x %lld blocks of %d threads, ",
                (long long)shape_tiles_in(shape, grid, &setup->owned, 0),
                (long long)shape_tiles_in(shape, grid, &setup->owned, 1),
                (long long)divide_up(slices, span_for(ring, variant, &setup->owned)),
                shape->threads);
    if (shape->has_interior)
        text_add(line, "a simpler interior, ");
    if (kept > 0)
        text_printf(line, "%lld value%s kept, ", (long long)kept, kept == 1 ? "" : "s");
    text_add_size(line, shared_bytes(variant));
    text_add(line, " shared");
}

static GpuModule *ring_module(Fused *fused) {
    RingKernel *ring = (RingKernel *)fused;
    return module_of(ring, variant_at(ring, ring->shape.depth));
}

// Where fields trade places, fewer iterations may read other inputs, and need more room.
static Status ring_fit(Fused *fused, int64_t remaining, int *depth, Error *error) {
    RingKernel *ring = (RingKernel *)fused;
    for (*depth = (int)least(remaining, ring->shape.depth); *depth > 0; --*depth) {
        Variant *variant = variant_at(ring, *depth);
        if (variant->module.built || variant->levels->result_count == 0)
            return STATUS_OK;
        variant->shape.blocks =
            ring_shape_fits(&variant->shape, &variant->schedule, &ring->gpu->limits)
                ? variant->shape.blocks
                : 1;
        if (ring_shape_fits(&variant->shape, &variant->schedule, &ring->gpu->limits))
            return gpu_build(ring->gpu, (GpuModule *[]){module_of(ring, variant)}, 1, error);
    }
    return error_set(error, STATUS_MACHINE, "no kernel for a single step fits this GPU");
}

// As in Arguments of templates/ring.cuh.
static uintptr_t origin_of(const Gpu *gpu, int field, const void *buffer) {
    const Setup *setup = &gpu->setup;
    int64_t room =
        gpu_halo_room(setup, 0) + gpu_halo_room(setup, 1) * gpu_field_layout(gpu, field).pitch;
    return packing_origin(gpu, field, buffer) -
           (uintptr_t)room * type_size(setup->program->precision);
}

// Sets the interior of a launch, and returns the parts that its slices are cut into.
static int64_t divide_launch(const Variant *variant, RingLaunch *launch) {
    const Interior *interior = variant->levels->interior;
    if (!variant->shape.has_interior)
        return divide_up(launch->end[ALONG_S] - launch->begin[ALONG_S], launch->span);
    memcpy(launch->inner_begin, interior->begin, sizeof launch->inner_begin);
    memcpy(launch->inner_end, interior->end, sizeof launch->inner_end);
    int *begin = &launch->inner_begin[ALONG_S], *end = &launch->inner_end[ALONG_S];
    *begin = (int)least(greatest(*begin, launch->begin[ALONG_S]), launch->end[ALONG_S]);
    *end = (int)greatest(least(*end, launch->end[ALONG_S]), *begin);
    return divide_up(*begin - launch->begin[ALONG_S], launch->span) +
           divide_up(*end - *begin, launch->span) +
           divide_up(launch->end[ALONG_S] - *end, launch->span);
}

static Status ring_launch(Fused *fused, const Launch *launch, Error *error) {
    const RingKernel *ring = (RingKernel *)fused;
    Gpu *gpu = ring->gpu;
    const Program *program = gpu->setup.program;
    const Grid *grid = &program->grid;
    Variant *variant = variant_at(ring, launch->depth);
    const Levels *levels = variant->levels;
    const Box *box = &launch->box;
    size_t inputs = (size_t)greatest(1, levels->input_count);
    RingLaunch *arguments = memory_new(
        1, sizeof *arguments + (inputs + (size_t)levels->result_count) * sizeof(uintptr_t));
    *arguments = (RingLaunch){gpu->clock + (ptrdiff_t)launch->clock_row * program->clock_count,
                              gpu->scalars,
                              launch->step,
                              launch->pass,
                              .leads_cones = launch->leads_cones,
                              .tiles_x = (unsigned)shape_tiles_in(&variant->shape, grid, box, 0),
                              .span = span_for(ring, variant, box)};
    for (int axis = 0; axis < AXES; axis++) {
        int own = ring_axis(grid, axis);
        arguments->begin[axis] = (int)box->begin[own];
        arguments->end[axis] = (int)box->end[own];
        arguments->held_begin[axis] = (int)gpu->layout.held.begin[own];
        arguments->held_end[axis] = (int)gpu->layout.held.end[own];
    }
    int64_t parts = divide_launch(variant, arguments);
    uintptr_t *buffers = (uintptr_t *)(arguments + 1);
    for (int i = 0; i < levels->input_count; i++)
        buffers[i] = origin_of(gpu, levels->inputs[i], launch->in[levels->inputs[i]]);
    for (int i = 0; i < levels->result_count; i++) {
        int field = levels->results[i].field;
        if (!launch->spared || !launch->spared[field])
            buffers[inputs + (size_t)i] = origin_of(gpu, field, launch->out[field]);
    }
    GpuGeometry geometry = {
        .blocks = {arguments->tiles_x * (unsigned)shape_tiles_in(&variant->shape, grid, box, 1),
                   (unsigned)parts, 1},
        .threads = {(unsigned)variant->shape.threads, 1, 1},
        .shared_bytes = shared_bytes(variant),
        .starts_early = true};
    Status status = gpu_launch(gpu, &variant->function, &geometry, arguments, error);
    free(arguments);
    return status;
}

const FusedFamily ring_family = {ring_plan, ring_describe, ring_module,
                                 ring_fit,  ring_launch,   ring_free};
