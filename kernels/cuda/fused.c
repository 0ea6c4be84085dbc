#include "kernels/cuda/fused.h"

#include "base/numbers.h"
#include "kernels/cuda/stream/plan.h"
#include "kernels/cuda/stream/source.h"
#include "kernels/cuda/templates/stream_launch.h"

#include <stdlib.h>
#include <string.h>

enum { REMEMBERED_DIVISIONS = 4, SHAPE_NUMBERS = 9 };

// One shape of the sweep.
typedef struct {
    StreamJob job; // for its shape
    Candidate candidate;
    StreamResults results;
    Text source;
    int shared_bytes;
    GpuFunction function;
    bool built;
    // A split grid is launched in a few ranges, again and again.
    struct {
        int64_t begin, end;
        Division division;
    } divisions[REMEMBERED_DIVISIONS];
    int division_count;
} Variant;

struct Fused {
    Gpu *gpu;
    StreamJob job;
    Variant *variants; // the first makes whole passes, and the others what is left over
    int variant_count;
};

static void drop_last_variant(Fused *fused) {
    text_free(&fused->variants[--fused->variant_count].source);
}

// Returns false if the finished kernel needs more shared memory than the planner foresaw.
static bool add_variant(Fused *fused, const Candidate *candidate) {
    Variant *variant = APPEND(fused->variants, fused->variant_count);
    variant->candidate = *candidate;
    variant->job = stream_job_for(&fused->job, &candidate->shape);
    stream_results(&variant->job, &candidate->shape, &variant->results);
    variant->shared_bytes =
        stream_emit(&variant->source, &variant->job, &candidate->shape, &variant->results);
    if (variant->shared_bytes <= fused->gpu->limits.block_shared_bytes)
        return true;
    drop_last_variant(fused);
    return false;
}

static Status build(Fused *fused, Variant *variant, Error *error) {
    static const char *const name = STREAM_KERNEL_NAME;
    if (!variant->built)
        TRY(gpu_build(fused->gpu, &variant->source, &name, 1, &variant->function, error));
    variant->built = true;
    return STATUS_OK;
}

// Spills can halve the speed, so a shape at the limit is compiled before it is trusted.
static bool add_planned_variant(Fused *fused, PlanGoal goal, Text *why_not) {
    Candidate candidate;
    if (!plan_choose(&fused->gpu->limits, &fused->job, goal, &candidate, why_not))
        return false;
    if (!add_variant(fused, &candidate)) {
        text_add(why_not, "its walls need more shared memory than a block has");
        return false;
    }
    Variant *variant = &fused->variants[fused->variant_count - 1];
    Error later; // a failure comes up again when the kernel is wanted
    if (!candidate.may_spill || fused->gpu->setup.plan_only ||
        build(fused, variant, &later) != STATUS_OK || variant->function.local_bytes == 0)
        return true;
    drop_last_variant(fused);
    goal.cautious = true;
    return add_planned_variant(fused, goal, why_not);
}

// CUSIM_CUDA_SHAPE lists the members of a StreamShape. Those left out at the end are chosen.
static bool add_given_variant(Fused *fused, int limit) {
    const char *text = getenv("CUSIM_CUDA_SHAPE");
    if (!text || !*text)
        return false;
    int n[SHAPE_NUMBERS] = {0};
    char *end = (char *)text;
    for (int i = 0; i < SHAPE_NUMBERS && *end && (i == 0 || *end == ','); i++)
        n[i] = (int)greatest(-1, least(strtol(end + (i > 0), &end, 10), 1 << 12));
    StreamShape shape = {{n[0], n[1]}, {n[2], n[3]}, n[4], n[5], n[6], n[7], n[8]};
    Candidate candidate;
    if (!*end && stream_depth(&shape) <= limit &&
        plan_adopt(&fused->gpu->limits, &fused->job, &shape, &candidate) &&
        add_variant(fused, &candidate))
        return true;
    notes_send(fused->gpu->setup.notes, NOTE_WARNING, (Place){0},
               "CUSIM_CUDA_SHAPE=%s does not suit this model and device, and is ignored", text);
    return false;
}

Fused *fused_plan(Gpu *gpu, const Sweep *sweep, int limit, int *depth, Text *why_not) {
    Fused *fused = memory_new(1, sizeof *fused);
    fused->gpu = gpu;

    PlanGoal goal = {.depth = limit, .iterations = sweep->iterations};
    if (stream_job_init(&fused->job, gpu->setup.program, sweep, gpu->setup.split, why_not) &&
        (add_given_variant(fused, limit) || add_planned_variant(fused, goal, why_not))) {
        *depth = stream_depth(&fused->variants[0].candidate.shape);
        return fused;
    }
    fused_free(fused);
    return NULL;
}

static Division divide(const Fused *fused, const Variant *variant, int64_t begin, int64_t end) {
    return cost_divide(&fused->gpu->limits, &variant->job, &variant->candidate, begin, end);
}

void fused_describe(const Fused *fused, Text *line) {
    const Variant *variant = &fused->variants[0];
    const StreamShape *shape = &variant->candidate.shape;
    const Tiling *tilings = variant->candidate.tilings;
    const Box *owned = &fused->gpu->setup.owned;
    int axis = grid_slab_axis(&fused->job.program->grid);
    Division division = divide(fused, variant, owned->begin[axis],
                               greatest(owned->end[axis], owned->begin[axis] + 1));
    text_printf(line, "streaming kernel, shape %d,%d,%d,%d,%d,%d,%d,%d: ", shape->cells[0],
                shape->cells[1], shape->threads[0], shape->threads[1], shape->levels,
                shape->stations, shape->ring, shape->resident);
    text_printf(line, "tiles of %d", tilings[0].width);
    if (variant->job.sides == 2)
        text_printf(line, " x %d", tilings[1].width);
    text_printf(line, " cells, %lld x %lld x %d blocks of %d threads, ",
                (long long)tilings[0].count, (long long)tilings[1].count, division.blocks,
                stream_block_threads(&variant->job, shape));
    text_add_size(line, variant->shared_bytes);
    text_add(line, " shared");
}

void fused_emit(const Fused *fused, Text *source) {
    text_add(source, text_string(&fused->variants[0].source));
}

Status fused_compile(Fused *fused, Error *error) {
    return build(fused, &fused->variants[0], error);
}

// The most of `remaining` iterations that a variant makes in one launch, with stations left out.
static int usable_depth(const Variant *variant, int64_t remaining) {
    const StreamShape *shape = &variant->candidate.shape;
    return (int)least(shape->stations, remaining / shape->levels) * shape->levels;
}

static Variant *deepest_variant(Fused *fused, int64_t remaining) {
    Variant *deepest = &fused->variants[0];
    for (int i = 1; i < fused->variant_count; i++)
        if (usable_depth(&fused->variants[i], remaining) > usable_depth(deepest, remaining))
            deepest = &fused->variants[i];
    return deepest;
}

Status fused_fit(Fused *fused, int64_t remaining, int *depth, Error *error) {
    // A remainder's shape may fail where a shallower one does not.
    for (int64_t want = remaining; usable_depth(deepest_variant(fused, remaining), remaining) == 0;
         want--) {
        if (want == 0)
            return error_set(error, STATUS_MACHINE, "no kernel for a single step fits this GPU");
        Text why_not = {0};
        PlanGoal goal = {.depth = (int)want, .iterations = want, .for_remainder = true};
        (void)add_planned_variant(fused, goal, &why_not);
        text_free(&why_not);
    }
    Variant *variant = deepest_variant(fused, remaining);
    *depth = usable_depth(variant, remaining);
    return build(fused, variant, error);
}

static Division remembered_division(const Fused *fused, Variant *variant, const Launch *launch) {
    for (int i = 0; i < least(variant->division_count, REMEMBERED_DIVISIONS); i++)
        if (variant->divisions[i].begin == launch->begin &&
            variant->divisions[i].end == launch->end)
            return variant->divisions[i].division;
    int place = variant->division_count++ % REMEMBERED_DIVISIONS;
    variant->divisions[place].begin = launch->begin;
    variant->divisions[place].end = launch->end;
    return variant->divisions[place].division = divide(fused, variant, launch->begin, launch->end);
}

// The tile of a 1D grid that owns a cell.
static int64_t owning_tile(const Tiling *tiling, int64_t cell) {
    return least(greatest(cell - tiling->first - tiling->margin, 0) / tiling->stride,
                 tiling->count - 1);
}

Status fused_launch(Fused *fused, const Launch *launch, Error *error) {
    const Gpu *gpu = fused->gpu;
    const Program *program = fused->job.program;
    const Layout *layout = &gpu->layout;
    Variant *variant = deepest_variant(fused, launch->depth);
    const Candidate *candidate = &variant->candidate;
    int axis = grid_slab_axis(&program->grid), stations = launch->depth / candidate->shape.levels;
    int64_t stride = axis == 0 ? 1 : axis == 1 ? layout->pitch : layout->plane;
    Division division = remembered_division(fused, variant, launch);
    struct {
        StreamLaunch launch;
        uintptr_t buffers[3 * MAX_STREAM_FIELDS];
    } arguments = {{.clock = gpu->clock + (ptrdiff_t)launch->clock_row * program->clock_count,
                    .scalars = gpu->scalars,
                    .step = launch->step,
                    .pass = launch->pass,
                    .begin = (int)launch->begin,
                    .end = (int)launch->end,
                    .held_begin = (int)layout->held.begin[axis],
                    .held_end = (int)layout->held.end[axis],
                    .span = division.span,
                    .lead = division.lead,
                    .uncut = division.uncut,
                    .stations = stations},
                   {0}};
    uintptr_t before =
        (uintptr_t)(layout->held.begin[axis] * stride * (int64_t)type_size(program->precision));
    uintptr_t *buffer = arguments.buffers;
    for (int i = 0; i < fused->job.input_count; i++)
        *buffer++ = (uintptr_t)launch->in[fused->job.inputs[i]] - before;
    for (int i = 0; i < variant->results.count; i++, buffer++)
        if (variant->results.stored[stations - 1][i])
            *buffer = (uintptr_t)launch->out[variant->results.fields[i]] - before;
    GpuGeometry geometry = {
        .blocks = {candidate->tilings[0].count, candidate->tilings[1].count, division.blocks},
        .threads = {stream_station_threads(&candidate->shape), variant->job.is_flat ? 1 : stations,
                    1},
        .shared_bytes = variant->shared_bytes,
        .starts_early = true};
    if (axis == 0) {
        arguments.launch.first_tile = (int)owning_tile(&candidate->tilings[0], launch->begin);
        geometry.blocks[0] =
            owning_tile(&candidate->tilings[0], launch->end - 1) - arguments.launch.first_tile + 1;
    }
    return gpu_launch(fused->gpu, &variant->function, &geometry, &arguments, error);
}

void fused_free(Fused *fused) {
    if (!fused)
        return;
    while (fused->variant_count > 0)
        drop_last_variant(fused);
    free(fused->variants);
    free(fused);
}
