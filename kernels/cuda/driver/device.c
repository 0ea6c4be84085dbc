// Finds, starts and stops a GPU.
#include "kernels/cuda/driver/spares.h"

#include "base/ranks.h"

#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_ARCHITECTURE = 75 };

static Status read_limits(const Driver *driver, CUdevice device, GpuLimits *limits, Error *error) {
    int major, minor, kilohertz, memory_kilohertz, bus_bits, cache_bytes;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &limits->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, &limits->registers},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &limits->threads},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, &limits->blocks},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, &limits->shared_bytes},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &limits->block_shared_bytes},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &kilohertz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &memory_kilohertz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &bus_bits},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &cache_bytes},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        TRY(DRIVER_CALL(driver, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute,
                        device));
    int architecture = limits->architecture = 10 * major + minor;
    limits->float_lanes = architecture <= 80 ? 64 : 128;
    limits->double_lanes = architecture == 80                          ? 32
                           : architecture == 90 || architecture == 100 ? 64
                                                                       : 2;
    limits->clock_hz = 1e3 * kilohertz;
    limits->bytes_per_second = 2e3 * memory_kilohertz * bus_bits / 8; // two transfers a cycle
    limits->cache_bytes = cache_bytes;
    return STATUS_OK;
}

// The facts count all of its memory as free.
static Status inspect(const Driver *driver, int number, CUdevice *device, GpuLimits *limits,
                      DeviceFacts *facts, Error *error) {
    size_t bytes;
    TRY(DRIVER_CALL(driver, cuDeviceGet, device, number));
    TRY(DRIVER_CALL(driver, cuDeviceGetName, facts->name, (int)sizeof facts->name, *device));
    TRY(DRIVER_CALL(driver, cuDeviceTotalMem, &bytes, *device));
    facts->free_bytes = (double)bytes;
    facts->host_memory = false;
    facts->number = number;
    return read_limits(driver, *device, limits, error);
}

Status gpu_list(Text *lines, Error *error) {
    Driver driver;
    GpuCompiler compiler;
    TRY(driver_open(&driver, error));
    TRY(gpu_compiler_find(&compiler, driver.version, error));
    for (int number = 0; number < driver.device_count; number++) {
        CUdevice device;
        GpuLimits limits;
        DeviceFacts facts;
        TRY(inspect(&driver, number, &device, &limits, &facts, error));
        text_printf(lines, "device %d: %s, sm_%d, %d multiprocessors, ", number, facts.name,
                    limits.architecture, limits.multiprocessors);
        text_add_size(lines, facts.free_bytes);
        if (limits.architecture < OLDEST_ARCHITECTURE)
            text_printf(lines, ": too old, since sm_%d or later is needed", OLDEST_ARCHITECTURE);
        text_add(lines, "\n");
    }
    return STATUS_OK;
}

void gpu_enter(Device *device) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    if (!runtime->is_entered)
        runtime->is_entered = runtime->driver.cuCtxGetCurrent(&runtime->displaced) == CUDA_SUCCESS;
    (void)runtime->driver.cuCtxSetCurrent(runtime->context);
}

void gpu_leave(Device *device) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    if (runtime->is_entered)
        (void)runtime->driver.cuCtxSetCurrent(runtime->displaced);
    runtime->is_entered = false;
}

// No stream is the default one, or waits for it.
static Status create_queues(GpuRuntime *runtime, Error *error) {
    TRY(CUDA(cuStreamCreate, &runtime->work, CU_STREAM_NON_BLOCKING));
    TRY(CUDA(cuStreamCreate, &runtime->direct, CU_STREAM_NON_BLOCKING));
    TRY(CUDA(cuStreamCreate, &runtime->staging.stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < FENCES; i++)
        TRY(CUDA(cuEventCreate, &runtime->fences[i], CU_EVENT_DISABLE_TIMING));
    for (int i = 0; i < STAGING_SLOTS; i++)
        TRY(CUDA(cuEventCreate, &runtime->staging.filled[i], CU_EVENT_DISABLE_TIMING));
    return STATUS_OK;
}

static Status start(Gpu *gpu, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    TRY(gpu_compiler_find(&runtime->compiler, runtime->driver.version, error));
    CUcontext context; // slow to make, so it lasts as long as the process
    TRY(CUDA(cuDevicePrimaryCtxRetain, &context, runtime->device));
    runtime->context = context;
    gpu_enter(gpu);
    TRY(create_queues(runtime, error));

    int pitch;
    TRY(CUDA(cuDeviceGetAttribute, &pitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH, runtime->device));
    runtime->longest_pitch = (size_t)pitch;
    return STATUS_OK;
}

static Status serve_program(Gpu *gpu, DeviceFacts *facts, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    const Program *program = gpu->setup.program;
    gpu_enter(gpu);
    void *tables;
    size_t clock_values = (size_t)CLOCK_ROWS * (size_t)program->clock_count;
    TRY(gpu_reserve(gpu, (clock_values + (size_t)program->scalar_count + 1) * sizeof(double), NULL,
                    &tables, error));
    gpu->clock = tables;
    gpu->scalars = (double *)tables + clock_values;

    size_t free_bytes, total_bytes;
    TRY(CUDA(cuMemGetInfo, &free_bytes, &total_bytes));
    facts->free_bytes = (double)free_bytes;
    return STATUS_OK;
}

static Status open_runtime(Gpu *gpu, Error *error) {
    GpuRuntime *runtime = gpu->runtime = memory_new(1, sizeof *runtime);
    runtime->staging.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    TRY(driver_open(&runtime->driver, error));
    int count = runtime->driver.device_count;
    int number = gpu->setup.device < 0 ? ranks_local_self() % count : gpu->setup.device;
    if (number >= count)
        return error_set(error, STATUS_INPUT,
                         "there is no device %d: this machine has %d GPU%s, numbered from 0",
                         number, count, count == 1 ? "" : "s");
    TRY(inspect(&runtime->driver, number, &runtime->device, &runtime->limits, &runtime->facts,
                error));
    if (runtime->limits.architecture < OLDEST_ARCHITECTURE)
        return error_set(error, STATUS_MACHINE,
                         "device %d, %s, is too old: it is sm_%d, and sm_%d or later is needed",
                         number, runtime->facts.name, runtime->limits.architecture,
                         OLDEST_ARCHITECTURE);
    return gpu->setup.plan_only ? STATUS_OK : start(gpu, error);
}

Status gpu_open(Gpu *gpu, DeviceFacts *facts, Error *error) {
    Heritage *heritage = gpu->setup.heritage;
    if (heritage && heritage->parts) {
        gpu->runtime = heritage->parts;
        heritage->parts = NULL;
    } else {
        TRY(open_runtime(gpu, error));
    }
    gpu->limits = gpu->runtime->limits;
    *facts = gpu->runtime->facts;
    return gpu->setup.plan_only ? STATUS_OK : serve_program(gpu, facts, error);
}

static void destroy_events(const Driver *driver, const CUevent *events, int count) {
    for (int i = 0; i < count; i++)
        if (events[i])
            (void)driver->cuEventDestroy(events[i]);
}

// Results are dropped: after a fault every call fails, and the fault has been reported.
static void stop(GpuRuntime *runtime) {
    const Driver *driver = &runtime->driver;
    const CUstream streams[] = {runtime->work, runtime->direct, runtime->staging.stream};
    for (size_t i = 0; i < COUNT_OF(streams) && streams[i]; i++) {
        (void)driver->cuStreamSynchronize(streams[i]);
        (void)driver->cuStreamDestroy(streams[i]);
    }
    destroy_events(driver, runtime->fences, FENCES);
    destroy_events(driver, runtime->staging.filled, STAGING_SLOTS);
    destroy_events(driver, runtime->timeline.events, MARKS);
    peers_leave(runtime);
    spares_sweep(runtime, false);
    if (runtime->staging.memory)
        (void)driver->cuMemFreeHost(runtime->staging.memory);
}

void gpu_close(Gpu *gpu) {
    GpuRuntime *runtime = gpu->runtime;
    if (!runtime)
        return;
    if (runtime->context) {
        gpu_enter(gpu);
        stop(runtime);
        gpu_leave(gpu);
    }
    free(runtime->modules);
    free(runtime->allocations);
    arena_free(&runtime->arena);
    free(runtime);
    gpu->runtime = NULL;
}

static void free_runtime(void *runtime) {
    gpu_close(&(Gpu){.runtime = runtime});
}

void gpu_bequeath(Device *device) {
    Gpu *gpu = device;
    GpuRuntime *runtime = gpu->runtime;
    Heritage *heritage = gpu->setup.heritage;
    Error ignored; // then closing frees what it can
    gpu_enter(gpu);
    bool is_idle = !heritage->parts && gpu_wait(gpu, &ignored) == STATUS_OK;
    if (is_idle)
        spares_sweep(runtime, true);
    gpu_leave(gpu);
    if (!is_idle)
        return;
    Timeline *line = &runtime->timeline;
    line->placed = line->counted = 0;
    line->phase = PHASE_IDLE;
    memset(line->seconds, 0, sizeof line->seconds);
    arena_free(&runtime->arena);
    runtime->arrays = NULL;
    heritage->parts = runtime;
    heritage->free_parts = free_runtime;
    gpu->runtime = NULL;
}
