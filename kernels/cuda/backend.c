// The cuda back end: hands each kernel to its family, and builds the one-step kernels' module.
#include "kernels/cuda/family.h"
#include "kernels/cuda/fused.h"
#include "kernels/cuda/price.h"
#include "kernels/cuda/runtime.h"
#include "kernels/cuda/stream/source.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// A fused kernel, or some of Cuda.parts.
typedef struct {
    Fused *fused;
    int first, count;
} Plan;

typedef struct {
    Workshop workshop; // first, so that this is a Gpu too
    Plan **plans;
    int plan_count;
    Part *parts;
    int part_count;
    GpuFunction copy_scalars;
} Cuda;

static const Family *family_of(const Gpu *gpu, const Stage *stage) {
    if (stage->kind == STAGE_MAP)
        return filter_family_suits(gpu, stage) ? &filter_family : &map_family;
    return stage->kind == STAGE_REDUCE ? &reduce_family : &matmul_family;
}

static void close_device(Device *device) {
    Cuda *cuda = device;
    for (int i = 0; i < cuda->plan_count; i++) {
        if (cuda->plans[i]->fused)
            fused_free(cuda->plans[i]->fused);
        free(cuda->plans[i]);
    }
    for (int i = 0; i < cuda->part_count; i++)
        gather_close(&cuda->parts[i].gather);
    gpu_close(&cuda->workshop.gpu);
    free(cuda->workshop.matrices);
    free(cuda->plans);
    free(cuda->parts);
    free(cuda);
}

static void assume_typical_gpu(Gpu *gpu, DeviceFacts *facts) {
    gpu->limits = (GpuLimits){
        .architecture = 90,
        .multiprocessors = 132,
        .registers = 65536,
        .threads = 2048,
        .blocks = 32,
        .shared_bytes = 228 << 10,
        .block_shared_bytes = 227 << 10,
        .float_lanes = 128,
        .double_lanes = 64,
        .clock_hz = 1.98e9,
        .bytes_per_second = 3.35e12,
        .cache_bytes = 50 << 20,
    };
    *facts = (DeviceFacts){"a typical H100 (no GPU can be used here)", .free_bytes = 79 * 0x1p30};
}

static Status open_device(const Setup *setup, Device **device, DeviceFacts *facts, Error *error) {
    Cuda *cuda = memory_new(1, sizeof *cuda);
    cuda->workshop.gpu.setup = *setup;
    cuda->workshop.matrices = memory_new((size_t)setup->program->matrix_count, sizeof(void *));
    Status status = gpu_open(&cuda->workshop.gpu, facts, error);
    if (status == STATUS_MACHINE && setup->plan_only) {
        assume_typical_gpu(&cuda->workshop.gpu, facts);
    } else if (status != STATUS_OK) {
        close_device(cuda);
        return status;
    }
    *device = cuda;
    return STATUS_OK;
}

// A fused kernel computes such an operation once for several steps, and only if it varies from
// slice to slice. In 2D a field costs it little more than registers; elsewhere, bandwidth.
static double weigh(const Program *program, const Node *node, unsigned axes, bool fused) {
    bool is_deep = fused && program->grid.dimensions == 2;
    if (!(axes & 1) || (is_deep && axes == 1))
        return 0;
    return price_of(&program->graph, node).instructions / (is_deep ? 10 : 64);
}

static Plan *add_plan(Cuda *cuda, Plan plan) {
    Plan *added = *APPEND(cuda->plans, cuda->plan_count) = memory_new(1, sizeof plan);
    *added = plan;
    return added;
}

static Kernel *plan_stage(Device *device, const Stage *stage) {
    Cuda *cuda = device;
    Plan *plan = add_plan(cuda, (Plan){.first = cuda->part_count});
    for (;; plan->count++) {
        Part part = {.stage = stage, .family = family_of(&cuda->workshop.gpu, stage)};
        (void)snprintf(part.name, sizeof part.name, "kernel_%d", cuda->part_count);
        if (!part.family->plan(&cuda->workshop.gpu, plan->count, &part))
            return plan;
        *APPEND(cuda->parts, cuda->part_count) = part;
    }
}

static Kernel *plan_fused(Device *device, const Sweep *sweep, int limit, int *depth,
                          Text *why_not) {
    Fused *fused = fused_plan(device, sweep, limit, depth, why_not);
    return fused ? add_plan(device, (Plan){.fused = fused}) : NULL;
}

static void describe(Device *device, const Kernel *kernel, Text *line) {
    const Cuda *cuda = device;
    const Plan *plan = kernel;
    if (plan->fused)
        fused_describe(plan->fused, line);
    else if (plan->count == 0)
        text_add(line, "no kernel");
    for (int i = 0; i < plan->count; i++) {
        const Part *part = &cuda->parts[plan->first + i];
        text_add(line, i ? "; " : "");
        part->family->describe(device, part, line);
    }
}

static void emit_grid(const Cuda *cuda, Text *source) {
    const Setup *setup = &cuda->workshop.gpu.setup;
    const Program *program = setup->program;
    const Grid *grid = &program->grid;
    const int64_t *size = grid->size;
    int64_t longest = greatest(size[0], greatest(size[1], size[2]));
    for (int i = 0; i < program->matrix_count; i++)
        longest = greatest(longest, program->matrices[i].width);
    int64_t pitch =
        gpu_row_bytes(size[0], program->precision) / (int64_t)type_size(program->precision);
    text_printf(source, "\ntypedef %s real;\ntypedef %s Index;\n", emit_type(program->precision),
                longest < 1 << 29 ? "int" : "int64_t");
    text_printf(source, "constexpr int DIMENSIONS = %d;\n", grid->dimensions);
    text_printf(source, "constexpr Index NX = %" PRId64 ", NY = %" PRId64 ", NZ = %" PRId64 ";\n",
                size[0], size[1], size[2]);
    text_printf(source, "constexpr int64_t PITCH = %" PRId64 ", PLANE = %" PRId64 ";\n", pitch,
                pitch * size[1]);
    text_printf(source, "constexpr bool ENDLESS = %s;\n\n",
                setup->split && grid->periodic[grid_slab_axis(grid)] ? "true" : "false");
}

// Follows the prelude.
static void emit_module(const Cuda *cuda, Text *source) {
    emit_grid(cuda, source);
    const char *const templates[] = {embedded_arguments_h, embedded_common_cu, embedded_gather_cu,
                                     embedded_map_cu,      embedded_filter_cu, embedded_reduce_cu,
                                     embedded_matmul_cu};
    for (size_t i = 0; i < COUNT_OF(templates); i++)
        text_printf(source, "%s\n", templates[i]);
    for (const Part *part = cuda->parts; part < cuda->parts + cuda->part_count; part++)
        part->family->emit(&cuda->workshop.gpu, part, source);
}

// Modules are built apart. Here each gets its own names, so that the whole compiles as one too.
static void emit(Device *device, Text *source) {
    const Cuda *cuda = device;
    emit_prelude(source);
    text_add(source, "\nnamespace one_step {\n");
    emit_module(cuda, source);
    text_add(source, "\n}\n");
    for (int i = 0; i < cuda->plan_count; i++) {
        if (!cuda->plans[i]->fused)
            continue;
        text_printf(source, "\nnamespace fused_%d {\n#define %s %s_%d\n", i, STREAM_KERNEL_NAME,
                    STREAM_KERNEL_NAME, i);
        fused_emit(cuda->plans[i]->fused, source);
        text_add(source, "#undef " STREAM_KERNEL_NAME
                         "\n#undef CUSIM_KERNELS_CUDA_TEMPLATES_STREAM_LAUNCH_H\n}\n");
    }
}

static Status build_module(Cuda *cuda, Error *error) {
    int count = cuda->part_count;
    const char **names = memory_new((size_t)count + 1, sizeof *names);
    GpuFunction *functions = memory_new((size_t)count + 1, sizeof *functions);
    for (int i = 0; i < count; i++)
        names[i] = cuda->parts[i].name;
    names[count] = "copy_scalars";
    Text source = {0};
    emit_prelude(&source);
    emit_module(cuda, &source);
    Status status = gpu_build(&cuda->workshop.gpu, &source, names, count + 1, functions, error);
    for (int i = 0; i < count; i++)
        cuda->parts[i].function = functions[i];
    cuda->copy_scalars = functions[count];
    text_free(&source);
    free(functions);
    free(names);
    return status;
}

static Status compile(Device *device, Error *error) {
    Cuda *cuda = device;
    TRY(build_module(cuda, error));
    for (const Part *part = cuda->parts; part < cuda->parts + cuda->part_count; part++)
        if (part->family->prepare)
            TRY(part->family->prepare(&cuda->workshop, part, error));
    for (int i = 0; i < cuda->plan_count; i++)
        if (cuda->plans[i]->fused)
            TRY(fused_compile(cuda->plans[i]->fused, error));
    return STATUS_OK;
}

static Status fit(Device *device, Kernel *kernel, int64_t remaining, int *depth, Error *error) {
    (void)device;
    return fused_fit(((Plan *)kernel)->fused, remaining, depth, error);
}

static double buffer_bytes(Device *device, const Box *held) {
    return (double)gpu_buffer_bytes(held, ((Gpu *)device)->setup.program->precision);
}

static Status get_scalars(Device *device, double *scalars, Error *error) {
    Cuda *cuda = device;
    Gpu *gpu = &cuda->workshop.gpu;
    const ScalarCopy copy = {gpu->scalars, scalars, gpu->setup.program->scalar_count};
    return part_submit(gpu, &cuda->copy_scalars, 1, &copy, error);
}

static Status launch_kernel(Device *device, Kernel *kernel, const Launch *launch, Error *error) {
    Cuda *cuda = device;
    const Plan *plan = kernel;
    if (plan->fused)
        return fused_launch(plan->fused, launch, error);
    for (int i = plan->first; i < plan->first + plan->count; i++)
        TRY(cuda->parts[i].family->launch(&cuda->workshop, &cuda->parts[i], launch, error));
    return STATUS_OK;
}

const Backend cuda_backend = {
    .name = "cuda",
    .list = gpu_list,
    .open = open_device,
    .close = close_device,
    .weigh = weigh,
    .plan_stage = plan_stage,
    .plan_fused = plan_fused,
    .describe = describe,
    .emit = emit,
    .compile = compile,
    .fit = fit,
    .buffer_bytes = buffer_bytes,
    .get_scalars = get_scalars,
    .launch = launch_kernel,
#ifdef CUSIM_HAVE_CUDA // without it, a device opens only to plan
    .allocate = gpu_allocate,
    .allocate_host = gpu_allocate_host,
    .write = gpu_write,
    .read = gpu_read,
    .set_clock = gpu_set_clock,
    .set_scalars = gpu_set_scalars,
    .place_fence = gpu_place_fence,
    .check_fence = gpu_check_fence,
    .enter_phase = gpu_enter_phase,
    .phase_seconds = gpu_phase_seconds,
#endif
};
