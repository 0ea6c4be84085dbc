// Loads kernels and submits them.
#include "kernels/cuda/driver/spares.h"

#include "kernels/numbers.h"

#include <stdlib.h>
#include <string.h>

// Five such arrays fit in a module's 64 KiB of constant memory.
enum { MOST_CONSTANT_BYTES = 12 << 10 };

// What GpuFunction.handle points to.
typedef struct {
    CUfunction function;
    unsigned shared_bytes; // the dynamic shared memory that it has been allowed
    int architecture;      // that its source was compiled for, which may be older than the GPU
} Loaded;

static Status find_function(GpuRuntime *runtime, CUmodule module, const char *name,
                            GpuFunction *function, Error *error) {
    Loaded *loaded = function->handle = arena_new(&runtime->arena, 1, sizeof *loaded);
    TRY(CUDA(cuModuleGetFunction, &loaded->function, module, name));
    TRY(CUDA(cuFuncGetAttribute, &function->registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
             loaded->function));
    TRY(CUDA(cuFuncGetAttribute, &loaded->architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION,
             loaded->function));
    return CUDA(cuFuncGetAttribute, &function->local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                loaded->function);
}

// An instruction can take an element of constant memory as its operand, as it can a literal.
static Numbers lift_numbers(const Gpu *gpu, const GpuModule *module) {
    Numbers numbers = numbers_lift(gpu->setup.program, &module->source);
    Text whole = {0}, tests = {0};
    for (const NumberArray *array = numbers.arrays; array < numbers.arrays + NUMBER_ARRAYS;
         array++) {
        bool is_constant = !array->is_indexed && array->bytes.length <= MOST_CONSTANT_BYTES;
        if (array->count > 0)
            text_printf(&whole, "extern \"C\" { %s %s %s[%zu]; }\n",
                        is_constant ? "__constant__" : "__device__", array->type, array->name,
                        array->count);
        if (array->count > 0 && is_constant)
            text_printf(&tests, " | !%s[zero] | !%s[%zu - (zero)]", array->name, array->name,
                        array->count - 1);
    }
    text_printf(&whole, "#define READ_NUMBERS(zero) (false%s)\n", text_string(&tests));
    text_free(&tests);
    text_add(&whole, text_string(&numbers.source));
    text_free(&numbers.source);
    numbers.source = whole;
    return numbers;
}

// Turns the host's addresses of the user's arrays into those of the device's copies.
static Status place_arrays(Gpu *gpu, NumberArray *addresses, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    const Program *program = gpu->setup.program;
    if (!runtime->arrays)
        runtime->arrays = arena_new(&runtime->arena, (size_t)program->lookup_count, sizeof(void *));
    for (size_t i = 0; i < addresses->count; i++) {
        char *place = addresses->bytes.bytes + i * sizeof(void *);
        const void *cells;
        memcpy(&cells, place, sizeof cells);
        int slot = 0;
        while (lookup_cells(&program->lookups[slot]) != cells)
            slot++;
        const Lookup *lookup = &program->lookups[slot];
        size_t bytes = (size_t)lookup->count * type_size(lookup->singles ? TYPE_F32 : TYPE_F64);
        if (!runtime->arrays[slot])
            TRY(gpu_reserve(gpu, bytes, cells, &runtime->arrays[slot], error));
        memcpy(place, &runtime->arrays[slot], sizeof(void *));
    }
    return STATUS_OK;
}

static Status fill_array(GpuRuntime *runtime, CUmodule module, const NumberArray *array,
                         Error *error) {
    CUdeviceptr address;
    size_t bytes;
    TRY(CUDA(cuModuleGetGlobal, &address, &bytes, module, array->name));
    if (bytes != array->bytes.length)
        return error_set(error, STATUS_MACHINE, "a kernel's %s has the wrong size", array->name);
    return CUDA(cuMemcpyHtoDAsync, address, array->bytes.bytes, bytes, runtime->work);
}

static Status check_load(const Driver *driver, CUresult result, Error *error) {
    if (driver_check(driver, result, "cuModuleLoadData", error) == STATUS_OK)
        return STATUS_OK;
    if (result != CUDA_ERROR_UNSUPPORTED_PTX_VERSION && result != CUDA_ERROR_INVALID_IMAGE &&
        result != CUDA_ERROR_NO_BINARY_FOR_GPU && result != CUDA_ERROR_JIT_COMPILER_NOT_FOUND &&
        result != CUDA_ERROR_JIT_COMPILATION_DISABLED)
        return STATUS_MACHINE;
    return error_set(error, STATUS_MACHINE,
                     "%s; install the CUDA Toolkit %d.%d, which matches the driver, and set "
                     "CUDA_HOME",
                     error->message, driver->version / 1000, driver->version % 1000 / 10);
}

// Takes the image.
static Status load_module(GpuRuntime *runtime, Compilation *job, CUmodule *module, Error *error) {
    TRY(check_load(&runtime->driver, runtime->driver.cuModuleLoadData(module, job->image.bytes),
                   error));
    LoadedModule *kept = APPEND(runtime->modules, runtime->module_count);
    *kept = (LoadedModule){*module, .image = job->image};
    job->image = (Text){0};
    text_add(&kept->source, text_string(job->source));
    return STATUS_OK;
}

// Gives a module for the source of each, a spare one or a new one.
static Status find_modules(Gpu *gpu, const Numbers *numbers, int count, CUmodule *modules,
                           Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    Compilation *jobs = memory_new((size_t)count, sizeof *jobs);
    int job_count = 0;
    for (int i = 0; i < count; i++)
        if (!(modules[i] = spares_take_module(runtime, &numbers[i].source)))
            jobs[job_count++].source = &numbers[i].source;
    Status status = job_count ? gpu_compiler_run(&runtime->compiler, gpu->limits.architecture, jobs,
                                                 job_count, error)
                              : STATUS_OK;
    for (int i = 0, job = 0; i < count && status == STATUS_OK; i++)
        if (!modules[i])
            status = load_module(runtime, &jobs[job++], &modules[i], error);
    for (int job = 0; job < job_count; job++)
        text_free(&jobs[job].image);
    free(jobs);
    return status;
}

static Status link_module(GpuRuntime *runtime, CUmodule loaded, const Numbers *numbers,
                          GpuModule *module, Error *error) {
    for (int i = 0; i < NUMBER_ARRAYS; i++)
        if (numbers->arrays[i].count > 0)
            TRY(fill_array(runtime, loaded, &numbers->arrays[i], error));
    for (int i = 0; i < module->count; i++)
        TRY(find_function(runtime, loaded, module->names[i], &module->functions[i], error));
    module->built = true;
    return STATUS_OK;
}

Status gpu_build(Gpu *gpu, GpuModule *const *modules, int count, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    Phase interrupted = runtime->timeline.phase;
    GpuModule **wanted = NULL;
    int job_count = 0;
    for (int i = 0; i < count; i++)
        if (!modules[i]->built)
            *APPEND(wanted, job_count) = modules[i];
    if (job_count == 0)
        return STATUS_OK;
    CUmodule *loaded = memory_new((size_t)job_count, sizeof(CUmodule));
    Numbers *numbers = memory_new((size_t)job_count, sizeof *numbers);
    for (int job = 0; job < job_count; job++)
        numbers[job] = lift_numbers(gpu, wanted[job]);
    Status status;
    TRY_OR_CLEAN(gpu_enter_phase(gpu, PHASE_COMPILE, error));
    TRY_OR_CLEAN(find_modules(gpu, numbers, job_count, loaded, error));
    for (int job = 0; job < job_count; job++) {
        TRY_OR_CLEAN(place_arrays(gpu, &numbers[job].arrays[NUMBER_ADDRESSES], error));
        TRY_OR_CLEAN(link_module(runtime, loaded[job], &numbers[job], wanted[job], error));
    }
    // A kernel that starts early may read its numbers before it waits.
    TRY_OR_CLEAN(gpu_wait(gpu, error));
    status = gpu_enter_phase(gpu, interrupted, error);
done:
    for (int job = 0; job < job_count; job++)
        numbers_free(&numbers[job]);
    free(numbers);
    free(loaded);
    free(wanted);
    return status;
}

Status gpu_launch(Gpu *gpu, const GpuFunction *function, const GpuGeometry *geometry,
                  const void *argument, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    Loaded *loaded = function->handle;
    if (geometry->shared_bytes > loaded->shared_bytes) {
        TRY(CUDA(cuFuncSetAttribute, loaded->function,
                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)geometry->shared_bytes));
        loaded->shared_bytes = geometry->shared_bytes;
    }
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {
        .gridDimX = geometry->blocks[0],
        .gridDimY = geometry->blocks[1],
        .gridDimZ = geometry->blocks[2],
        .blockDimX = geometry->threads[0],
        .blockDimY = geometry->threads[1],
        .blockDimZ = geometry->threads[2],
        .sharedMemBytes = geometry->shared_bytes,
        .hStream = runtime->work,
        .attrs = &early,
        .numAttrs = geometry->starts_early && loaded->architecture >= 90, // or it would not wait
    };
    return CUDA(cuLaunchKernelEx, &config, loaded->function, (void *[]){(void *)argument}, NULL);
}
