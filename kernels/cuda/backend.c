// The cuda back end: hands each kernel to its family.
#include "kernels/cuda/cones.h"
#include "kernels/cuda/family.h"
#include "kernels/cuda/fused.h"
#include "kernels/cuda/multigrid.h"
#include "kernels/cuda/parcels.h"
#include "kernels/cuda/price.h"
#include "kernels/cuda/runtime.h"
#include "kernels/cuda/strided.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const FusedFamily *const fused_families[] = {&stream_family, &ring_family};

// A fused kernel, cones, or else some parts.
typedef struct {
    Fused *fused;
    GpuCones cones;
    Part *parts;
    int part_count;
    bool built; // the parts
} CudaKernel;

typedef struct {
    Resources resources; // first, so that this is a Gpu too
    CudaKernel **kernels;
    int kernel_count;
    GpuFunction copy_scalars, move_parcels, copy_strided;
    LevelKernels level_kernels;
    bool has_warned; // of CUSIM_CUDA_SHAPE
} Cuda;

static const Family *family_of(const Gpu *gpu, const Stage *stage) {
    if (stage->kind == STAGE_MAP && box_family_suits(gpu, stage))
        return &box_family;
    if (stage->kind == STAGE_MAP)
        return filter_family_suits(gpu, stage) ? &filter_family : &map_family;
    if (stage->kind == STAGE_SCALARS)
        return &scalars_family;
    if (stage->kind == STAGE_EXTRACT)
        return &extract_family;
    if (stage->kind == STAGE_REDUCE && stage->reduce.region == REGION_CELL)
        return &probe_family;
    return stage->kind == STAGE_REDUCE ? &reduce_family : &matmul_family;
}

static void close_device(Device *device) {
    Cuda *cuda = device;
    for (int i = 0; i < cuda->kernel_count; i++) {
        CudaKernel *kernel = cuda->kernels[i];
        if (kernel->fused)
            kernel->fused->family->free(kernel->fused);
        for (int k = 0; k < kernel->part_count; k++)
            gather_close(&kernel->parts[k].gather);
        text_free(&kernel->cones.module.source);
        free(kernel->parts);
        free(kernel);
    }
    gpu_close(&cuda->resources.gpu);
    level_kernels_free(&cuda->level_kernels);
    free(cuda->resources.matrices);
    free(cuda->kernels);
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
    cuda->resources.gpu.setup = *setup;
    cuda->resources.matrices = memory_new((size_t)setup->program->matrix_count, sizeof(void *));
    Status status = gpu_open(&cuda->resources.gpu, facts, error);
    if (status == STATUS_MACHINE && setup->plan_only) {
        assume_typical_gpu(&cuda->resources.gpu, facts);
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

static CudaKernel *add_kernel(Cuda *cuda, Fused *fused) {
    CudaKernel *kernel = memory_new(1, sizeof *kernel);
    kernel->fused = fused;
    return *APPEND(cuda->kernels, cuda->kernel_count) = kernel;
}

static Offer plan_stage(Device *device, const Stage *stage) {
    const Gpu *gpu = device;
    CudaKernel *kernel = add_kernel(device, NULL);
    Offer offer = {kernel, 1, .name = "general"};
    const Family *family = family_of(gpu, stage);
    offer.writes_in_place = family == &box_family;
    for (;;) {
        Part part = {.stage = stage, .family = family};
        if (!part.family->plan(gpu, kernel->part_count, &part))
            return offer;
        offer.seconds += stage->kind == STAGE_MAP ? part_map_seconds(gpu, &part) : 0;
        *APPEND(kernel->parts, kernel->part_count) = part;
    }
}

static int by_seconds(const void *first, const void *second) {
    const Offer *a = first, *b = second;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

// Each family keeps its own order, but the one with the quickest first offer leads.
static void ask_families(Cuda *cuda, const Sweep *sweep, const Wish *wish, Offers *offers) {
    for (size_t i = 0; i < COUNT_OF(fused_families); i++) {
        Offers own = {0};
        fused_families[i]->plan(&cuda->resources.gpu, sweep, wish, &own);
        for (Offer *offer = own.items; offer && offer < own.items + own.count; offer++) {
            offer->kernel = add_kernel(cuda, offer->kernel);
            if (offer > own.items)
                offer->seconds = fmax(offer->seconds, nextafter(offer[-1].seconds, INFINITY));
            *APPEND(offers->items, offers->count) = *offer;
        }
        if (own.why_not.length > 0 && offers->why_not.length == 0)
            text_add(&offers->why_not, text_string(&own.why_not));
        free(own.items);
        text_free(&own.why_not);
    }
    if (offers->count == 0)
        return;
    text_clear(&offers->why_not);
    qsort(offers->items, (size_t)offers->count, sizeof(Offer), by_seconds);
    offers->count = (int)least(offers->count, wish->count);
}

// CUSIM_CUDA_SHAPE names a kernel, which then wins wherever it suits.
static void ask_for_given_shape(Cuda *cuda, const Sweep *sweep, const Wish *wish, Offers *offers) {
    const char *shape = getenv("CUSIM_CUDA_SHAPE");
    if (!shape || !*shape)
        return;
    Text name = {0};
    text_printf(&name, "%s%s", isdigit((unsigned char)*shape) ? "stream " : "", shape);
    ask_families(cuda, sweep, &(Wish){wish->limit, 1, text_string(&name), wish->exchange}, offers);
    text_free(&name);
    if (offers->count > 0) {
        offers->items->seconds = DBL_MIN;
    } else if (!cuda->has_warned) {
        cuda->has_warned = true;
        notes_send(cuda->resources.gpu.setup.notes, NOTE_WARNING, (Place){0},
                   "CUSIM_CUDA_SHAPE=%s is ignored where it does not suit the model and device",
                   shape);
    }
}

static void plan_fused(Device *device, const Sweep *sweep, const Wish *given, Offers *offers) {
    const Setup *setup = &((const Gpu *)device)->setup;
    Wish wish = *given;
    int reach[AXES] = {0};
    if (setup->cut)
        sweep_reach(setup->program, sweep, reach);
    for (int axis = 0; axis < grid_slab_axis(&setup->program->grid); axis++)
        if (setup_cuts(setup, axis) && reach[axis] > 0)
            wish.limit = (int)least(wish.limit, gpu_halo_room(setup, axis) / reach[axis]);
    if (wish.limit == 0) {
        text_add(&offers->why_not, "a step reads too far into the neighbouring blocks");
        return;
    }
    ask_for_given_shape(device, sweep, &wish, offers);
    if (offers->count == 0 && wish.name)
        ask_families(device, sweep, &wish, offers);
    wish.name = NULL;
    if (offers->count == 0)
        ask_families(device, sweep, &wish, offers);
}

static int64_t halo_room(Device *device, int axis) {
    const Setup *setup = &((const Gpu *)device)->setup;
    return axis == grid_slab_axis(&setup->program->grid) ? INT64_MAX : gpu_halo_room(setup, axis);
}

static Kernel *plan_cones(Device *device, const Cones *cones) {
    CudaKernel *kernel = add_kernel(device, NULL);
    kernel->cones.cones = cones;
    return kernel;
}

static void describe(Device *device, const Kernel *kernel, Text *line) {
    const CudaKernel *own = kernel;
    if (own->fused)
        own->fused->family->describe(own->fused, line);
    else if (own->cones.cones)
        cones_describe(own->cones.cones, line);
    else if (own->part_count == 0)
        text_add(line, "no kernel");
    for (const Part *part = own->parts; part < own->parts + own->part_count; part++) {
        text_add(line, part > own->parts ? "; " : "");
        part->family->describe(device, part, line);
    }
}

static void emit_grid(const Cuda *cuda, Text *source) {
    const Setup *setup = &cuda->resources.gpu.setup;
    const Program *program = setup->program;
    const Grid *grid = &program->grid;
    const int64_t *size = grid->size;
    int64_t longest = greatest(size[0], greatest(size[1], size[2]));
    for (int i = 0; i < program->matrix_count; i++)
        longest = greatest(longest, program->matrices[i].width);
    Layout layout = gpu_layout(setup, PLAIN_FIELD, &setup->owned);
    unsigned endless = 0;
    for (int axis = 0; axis < AXES; axis++)
        endless |= (unsigned)(setup_cuts(setup, axis) && grid->periodic[axis]) << axis;
    text_printf(source, "\ntypedef %s real;\ntypedef %s Index;\n", emit_type(program->precision),
                longest < 1 << 29 ? "int" : "int64_t");
    text_printf(source, "constexpr int DIMENSIONS = %d;\n", grid->dimensions);
    text_printf(source, "constexpr Index NX = %" PRId64 ", NY = %" PRId64 ", NZ = %" PRId64 ";\n",
                size[0], size[1], size[2]);
    text_printf(source, "constexpr int64_t PITCH = %" PRId64 ", PLANE = %" PRId64 ";\n",
                layout.pitch, layout.plane);
    text_printf(source, "constexpr unsigned CUT = %u, ENDLESS = %u;\n\n", setup->cut, endless);
}

// The parts that are not built yet, which this names, in a malloc'd array.
static Part **list_parts(Kernel *const *kernels, int count, int *part_count) {
    Part **parts = NULL;
    *part_count = 0;
    for (int i = 0; i < count; i++) {
        CudaKernel *kernel = kernels[i];
        for (int k = 0; !kernel->built && k < kernel->part_count; k++) {
            Part *part = &kernel->parts[k];
            (void)snprintf(part->name, sizeof part->name, "kernel_%d", *part_count);
            *APPEND(parts, *part_count) = part;
        }
    }
    return parts;
}

// Follows the prelude.
static void emit_parts(const Cuda *cuda, Part *const *parts, int count, Text *source) {
    emit_grid(cuda, source);
    const char *const templates[] = {embedded_mean_h,    embedded_arguments_h, embedded_common_cu,
                                     embedded_gather_cu, embedded_map_cu,      embedded_filter_cu,
                                     embedded_reduce_cu, embedded_extract_cu,  embedded_matmul_cu};
    for (size_t i = 0; i < COUNT_OF(templates); i++)
        text_printf(source, "%s\n", templates[i]);
    if (cuda->resources.gpu.setup.cut)
        text_printf(source, "%s\n", embedded_parcels_cu);
    for (int i = 0; i < count; i++)
        parts[i]->family->emit(&cuda->resources.gpu, parts[i], source);
}

// Modules are built apart. Here each gets its own names, so that the whole compiles as one too.
static void emit(Device *device, Kernel *const *kernels, int count, Text *source) {
    int part_count;
    Part **parts = list_parts(kernels, count, &part_count);
    emit_prelude(source, &((const Cuda *)device)->resources.gpu.setup.program->graph);
    text_add(source, "\nnamespace one_step {\n");
    emit_parts(device, parts, part_count, source);
    text_add(source, "\n}\n");
    if (((const Gpu *)device)->setup.program->multigrid_count > 0)
        level_kernels_emit(device, source);
    free(parts);
    for (int i = 0; i < count; i++) {
        Fused *fused = ((CudaKernel *)kernels[i])->fused;
        const Cones *cones = ((CudaKernel *)kernels[i])->cones.cones;
        if (cones) {
            text_add(source, "\n#if 0 // A module of its own, for the cells around points.\n");
            gpu_cones_emit(device, cones, source);
            text_add(source, "#endif\n");
        }
        if (!fused)
            continue;
        text_printf(source, "\nnamespace pass_%d {\n#define %s %s_%d\n", i, FUSED_KERNEL_NAME,
                    FUSED_KERNEL_NAME, i);
        text_add(source, text_string(&fused->family->module(fused)->source));
        text_add(source,
                 "#undef " FUSED_KERNEL_NAME "\n#undef CUSIM_KERNELS_CUDA_TEMPLATES_STREAM_LAUNCH_H"
                 "\n#undef CUSIM_KERNELS_CUDA_TEMPLATES_RING_LAUNCH_H\n}\n");
    }
}

// Parts share a few modules, which are compiled side by side. Each can also copy scalars, and
// on a grid that is cut, move parcels.
enum { MODULE_PARTS = 12 };

typedef struct {
    GpuModule module;
    const char *names[MODULE_PARTS + 2];
    GpuFunction functions[MODULE_PARTS + 2];
} PartModule;

static void write_module(const Cuda *cuda, Part *const *parts, int count, PartModule *own) {
    own->module = (GpuModule){.names = own->names, .functions = own->functions, .count = count + 1};
    for (int i = 0; i < count; i++)
        own->names[i] = parts[i]->name;
    own->names[count] = "copy_scalars";
    if (cuda->resources.gpu.setup.cut)
        own->names[own->module.count++] = "move_parcels";
    emit_prelude(&own->module.source, &cuda->resources.gpu.setup.program->graph);
    emit_parts(cuda, parts, count, &own->module.source);
}

static Status compile(Device *device, Kernel *const *kernels, int count, Error *error) {
    Cuda *cuda = device;
    int part_count, module_count = 0;
    Part **parts = list_parts(kernels, count, &part_count);
    int shared_count = (int)divide_up(part_count, MODULE_PARTS);
    PartModule *shared = memory_new((size_t)shared_count, sizeof *shared);
    GpuModule **modules = NULL;
    for (int i = 0; i < count; i++) {
        Fused *fused = ((CudaKernel *)kernels[i])->fused;
        if (fused)
            *APPEND(modules, module_count) = fused->family->module(fused);
        GpuCones *cones = &((CudaKernel *)kernels[i])->cones;
        if (cones->cones)
            *APPEND(modules, module_count) = gpu_cones_module(device, cones);
    }
    for (int i = 0, first = 0; i < shared_count; i++, first += MODULE_PARTS) {
        write_module(cuda, parts + first, (int)least(MODULE_PARTS, part_count - first), &shared[i]);
        *APPEND(modules, module_count) = &shared[i].module;
    }
    if (cuda->resources.gpu.setup.program->multigrid_count > 0)
        *APPEND(modules, module_count) =
            level_kernels_module(&cuda->resources.gpu, &cuda->level_kernels);
    Status status;
    TRY_OR_CLEAN(gpu_build(&cuda->resources.gpu, modules, module_count, error));
    for (int i = 0; i < part_count; i++) {
        parts[i]->function = shared[i / MODULE_PARTS].functions[i % MODULE_PARTS];
        cuda->copy_scalars = shared->functions[least(MODULE_PARTS, part_count)];
        cuda->move_parcels = shared->functions[least(MODULE_PARTS, part_count) + 1];
        if (parts[i]->family->prepare)
            TRY_OR_CLEAN(parts[i]->family->prepare(&cuda->resources, parts[i], error));
    }
    for (int i = 0; i < count; i++)
        ((CudaKernel *)kernels[i])->built = true;
done:
    for (int i = 0; i < shared_count; i++)
        text_free(&shared[i].module.source);
    free(modules);
    free(shared);
    free(parts);
    return status;
}

static Status fit(Device *device, Kernel *kernel, int64_t remaining, int *depth, Error *error) {
    (void)device;
    Fused *fused = ((CudaKernel *)kernel)->fused;
    return fused->family->fit(fused, remaining, depth, error);
}

static double buffer_bytes(Device *device, int field, const Box *held) {
    return (double)gpu_buffer_bytes(&((Gpu *)device)->setup, field, held);
}

static Status reserve(Device *device, size_t bytes, const void *contents, void **memory,
                      Error *error) {
    return gpu_reserve(device, bytes ? bytes : 1, bytes ? contents : NULL, memory, error);
}

static Status get_scalars(Device *device, double *scalars, Error *error) {
    Cuda *cuda = device;
    Gpu *gpu = &cuda->resources.gpu;
    const ScalarCopy copy = {gpu->scalars, scalars, gpu->setup.program->scalar_count};
    return part_submit(gpu, &cuda->copy_scalars, 1, &copy, error);
}

static Status move_parcels(Device *device, const Parcel *parcels, int count, bool packs,
                           Error *error) {
    Cuda *cuda = device;
    return parcels_submit(&cuda->resources.gpu, &cuda->move_parcels, parcels, count, packs, error);
}

static Status copy_strided(Device *device, const StridedCopy *copy, Error *error) {
    return strided_submit(device, &((Cuda *)device)->copy_strided, copy, error);
}

static Status launch_kernel(Device *device, Kernel *kernel, const Launch *launch, Error *error) {
    Cuda *cuda = device;
    CudaKernel *own = kernel;
    if (own->cones.cones)
        return gpu_cones_launch(device, &own->cones, launch, error);
    if (own->fused)
        return own->fused->family->launch(own->fused, launch, error);
    for (const Part *part = own->parts; part < own->parts + own->part_count; part++)
        TRY(part->family->launch(&cuda->resources, part, launch, error));
    return STATUS_OK;
}

static Status run_levels(Device *device, const LevelScene *scene, const LevelTask *tasks, int count,
                         Error *error) {
    return level_kernels_run(device, &((Cuda *)device)->level_kernels, scene, tasks, count, error);
}

const Backend cuda_backend = {
    .name = "cuda",
    .list = gpu_list,
    .is_installed = gpu_is_installed,
    .open = open_device,
    .close = close_device,
    .weigh = weigh,
    .plan_stage = plan_stage,
    .plan_fused = plan_fused,
    .cone_traits = &gpu_cone_traits,
    .plan_cones = plan_cones,
    .halo_room = halo_room,
    .reserve = reserve,
    .describe = describe,
    .emit = emit,
    .compile = compile,
    .fit = fit,
    .buffer_bytes = buffer_bytes,
    .get_scalars = get_scalars,
    .move_parcels = move_parcels,
    .copy_strided = copy_strided,
    .launch = launch_kernel,
    .run_levels = run_levels,
#ifdef CUSIM_HAVE_CUDA // without it, a device opens only to plan
    .allocate = gpu_allocate,
    .release = gpu_release,
    .allocate_host = gpu_allocate_host,
    .write = gpu_write,
    .read = gpu_read,
    .allocate_mail = gpu_allocate_mail,
    .copy_mail = gpu_copy_mail,
    .share_mail = gpu_share_mail,
    .open_mail = gpu_open_mail,
    .fetch = gpu_fetch,
    .set_clock = gpu_set_clock,
    .set_scalars = gpu_set_scalars,
    .place_fence = gpu_place_fence,
    .check_fence = gpu_check_fence,
    .enter_phase = gpu_enter_phase,
    .phase_seconds = gpu_phase_seconds,
    .enter = gpu_enter,
    .leave = gpu_leave,
    .bequeath = gpu_bequeath,
    .wait_for_all = gpu_wait_for_all,
#endif
};
