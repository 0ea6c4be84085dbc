// The cpu back end: generated C, vectorised for this processor, on OpenMP threads.
#include "kernels/cpu/cones.h"
#include "kernels/cpu/cores.h"
#include "kernels/cpu/cost.h"
#include "kernels/cpu/offers.h"
#include "kernels/cpu/product.h"
#include "kernels/multigrid/host.h"
#include "kernels/reference/points.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Pass pass; // unless it is one of the others
    Product product;
    CpuCones cones;
    const Stage *probes; // too few cells to be worth compiling
    Script *script;      // of those
} CpuKernel;

typedef struct {
    Cpu cpu;
    Code code;
    CpuKernel **kernels;
    int kernel_count;
} CpuDevice;

static void name_device(int threads, char *name, size_t size) {
    host_processor_name(name, size);
    size_t length = strlen(name);
    (void)snprintf(name + length, size - length, ", %d thread%s", threads, threads == 1 ? "" : "s");
}

static Status cpu_list(Text *lines, Error *error) {
    Compiler compiler = {0};
    Status status = compiler_find(&compiler, error);
    if (status == STATUS_OK) {
        char name[256];
        name_device(cores_share(), name, sizeof name);
        text_printf(lines, "%s, compiler %s\n", name, text_string(&compiler.path));
    }
    compiler_free(&compiler);
    return status;
}

static void cpu_close(Device *device) {
    CpuDevice *self = device;
    for (int i = 0; i < self->kernel_count; i++) {
        pass_free(&self->kernels[i]->pass);
        script_free(self->kernels[i]->script);
        free(self->kernels[i]);
    }
    free(self->kernels);
    code_free(&self->code);
    cpu_release(&self->cpu);
    free(self->cpu.scratch);
    free(self->cpu.walls.walls);
    host_close(&self->cpu.host);
    free(self);
}

static Status cpu_open(const Setup *setup, Device **device, DeviceFacts *facts, Error *error) {
    CpuDevice *self = memory_new(1, sizeof *self);
    Status status = compiler_find(&self->code.compiler, error);
    if (status != STATUS_OK) {
        cpu_close(self);
        return status;
    }
    Cpu *cpu = &self->cpu;
    host_open(&cpu->host, setup, facts);
    cpu->machine = cores_machine(setup->threads ? setup->threads : cores_share());
    cpu->scratch = memory_new((size_t)cpu->machine.threads, sizeof *cpu->scratch);
    name_device(cpu->machine.threads, facts->name, sizeof facts->name);
    *device = self;
    return STATUS_OK;
}

static CpuKernel *add_kernel(CpuDevice *self, Pass pass, const Stage *product) {
    CpuKernel *kernel = memory_new(1, sizeof *kernel);
    *kernel = (CpuKernel){pass, .product = {.stage = product}};
    return *APPEND(self->kernels, self->kernel_count) = kernel;
}

// What x leaves alone is computed once a row. A load costs more where every step goes to memory.
static double cpu_weigh(const Program *program, const Node *node, unsigned axes, bool fused) {
    (void)program;
    return axes & 1 ? loop_operation_cycles(node) / (fused ? 10 : 14) : 0;
}

static Offer take_choice(CpuDevice *self, Choice choice) {
    choice.offer.kernel = add_kernel(self, choice.pass, NULL);
    return choice.offer;
}

static Offer cpu_plan_stage(Device *device, const Stage *stage) {
    CpuDevice *self = device;
    if (stage->kind == STAGE_MATMUL)
        return (Offer){add_kernel(self, (Pass){0}, stage), .depth = 1, .name = "general"};
    if (stage->kind == STAGE_REDUCE && stage->reduce.region == REGION_CELL) {
        CpuKernel *kernel = add_kernel(self, (Pass){0}, NULL);
        kernel->probes = stage;
        kernel->script =
            script_new(self->cpu.host.setup.program, &stage->reduce.reductions->value, 1);
        return (Offer){kernel, .depth = 1};
    }
    return take_choice(self, offers_for_stage(&self->cpu, &self->code, stage));
}

static void cpu_plan_fused(Device *device, const Sweep *sweep, const Wish *wish, Offers *offers) {
    CpuDevice *self = device;
    int count;
    Choice *choices =
        offers_for_sweep(&self->cpu, &self->code, sweep, wish, &count, &offers->why_not);
    for (int i = 0; i < count; i++)
        *APPEND(offers->items, offers->count) = take_choice(self, choices[i]);
    free(choices);
}

static Kernel *cpu_plan_cones(Device *device, const Cones *cones) {
    CpuKernel *kernel = add_kernel(device, (Pass){0}, NULL);
    kernel->cones.cones = cones;
    return kernel;
}

static void cpu_describe(Device *device, const Kernel *kernel, Text *line) {
    const CpuKernel *own = kernel;
    if (own->cones.cones)
        cones_describe(own->cones.cones, line);
    else if (own->probes)
        text_add(line, "interpreted");
    else if (own->product.stage)
        text_printf(line, "blocks of up to %d x %d", PRODUCT_COLUMNS, PRODUCT_ROWS);
    else
        pass_describe(device, &own->pass, line);
}

static Requests list_requests(Kernel *const *kernels, int count) {
    Requests requests = {0};
    for (int i = 0; i < count; i++) {
        const CpuKernel *own = kernels[i];
        requests.multiplies |= own->product.stage != NULL;
        pass_request(&own->pass, &requests);
    }
    return requests;
}

static void cpu_emit(Device *device, Kernel *const *kernels, int count, Text *text) {
    Requests requests = list_requests(kernels, count);
    Listing listing = listing_new(device, &requests);
    int *all = memory_new((size_t)listing.function_count, sizeof *all);
    for (int i = 0; i < listing.function_count; i++)
        all[i] = i;
    Numbers library = listing_write_library(device, &listing, all, listing.function_count);
    text_printf(text, "// The loops and walls of this model.\n%s", text_string(&library.source));
    numbers_free(&library);
    free(all);
    listing_free(&listing);
    free(requests.items);
    for (int i = 0; i < count; i++)
        if (((CpuKernel *)kernels[i])->cones.cones)
            cpu_cones_emit(&((CpuKernel *)kernels[i])->cones, text);
}

static Status cpu_compile(Device *device, Kernel *const *kernels, int count, Error *error) {
    CpuDevice *self = device;
    for (int i = 0; i < count; i++) {
        CpuKernel *own = kernels[i];
        if (own->product.stage)
            TRY(product_prepare(&self->cpu, &own->product, error));
        if (own->cones.cones)
            cpu_cones_request(&own->cones, &self->code);
    }
    Requests requests = list_requests(kernels, count);
    Status status = code_compile(&self->code, &self->cpu, &requests, error);
    free(requests.items);
    for (int i = 0; i < count && status == STATUS_OK; i++)
        if (((CpuKernel *)kernels[i])->cones.cones)
            status = cpu_cones_link(&((CpuKernel *)kernels[i])->cones, &self->code, error);
    return status;
}

static Status cpu_fit(Device *device, Kernel *kernel, int64_t remaining, int *depth, Error *error) {
    (void)device, (void)error;
    *depth = pass_fit(&((const CpuKernel *)kernel)->pass, remaining);
    return STATUS_OK;
}

static Status cpu_launch(Device *device, Kernel *kernel, const Launch *launch, Error *error) {
    CpuKernel *own = kernel;
    if (own->probes) {
        reference_probe(own->script, device, own->probes, launch);
        return STATUS_OK;
    }
    if (own->cones.cones)
        return cpu_cones_launch(device, &own->cones, launch, error);
    return own->product.stage ? product_launch(device, &own->product, launch, error)
                              : pass_launch(device, &own->pass, launch, error);
}

typedef struct {
    Host *host;
    const Parcel *parcels;
    bool packs;
} Move;

static void move_parcel(void *context, int64_t number, int thread) {
    (void)thread;
    const Move *move = context;
    host_move_parcel(move->host, &move->parcels[number], move->packs);
}

static Status cpu_move_parcels(Device *device, const Parcel *parcels, int count, bool packs,
                               Error *error) {
    (void)error;
    Cpu *cpu = device;
    double cycles = 0; // about one a cell
    for (int i = 0; i < count; i++)
        cycles += (double)box_cells(&parcels[i].box);
    cpu_run(cpu, cost_pays_for_threads(&cpu->machine, cycles) ? cycles : 0, count, move_parcel,
            &(Move){&cpu->host, parcels, packs});
    return STATUS_OK;
}

typedef struct {
    const LevelScene *scene;
    const LevelTask *task;
} LevelWork;

static void run_level_part(void *context, int64_t number, int thread) {
    const LevelWork *work = context;
    (void)thread;
    level_task_run(work->scene, work->task, number);
}

static Status cpu_run_levels(Device *device, const LevelScene *scene, const LevelTask *tasks,
                             int count, Error *error) {
    Cpu *cpu = device;
    (void)error;
    for (const LevelTask *task = tasks; task < tasks + count; task++) {
        double cycles = level_task_cycles(task);
        cpu_run(cpu, cost_pays_for_threads(&cpu->machine, cycles) ? cycles : 0,
                level_task_parts(task), run_level_part, &(LevelWork){scene, task});
    }
    return STATUS_OK;
}

const Backend cpu_backend = {
    .name = "cpu",
    .list = cpu_list,
    .open = cpu_open,
    .close = cpu_close,
    .weigh = cpu_weigh,
    .plan_stage = cpu_plan_stage,
    .plan_fused = cpu_plan_fused,
    .cone_traits = &cpu_cone_traits,
    .plan_cones = cpu_plan_cones,
    .describe = cpu_describe,
    .emit = cpu_emit,
    .compile = cpu_compile,
    .fit = cpu_fit,
    .launch = cpu_launch,
    .run_levels = cpu_run_levels,
    .release = host_release,
    .move_parcels = cpu_move_parcels,
    HOST_BACKEND_MEMBERS,
};
