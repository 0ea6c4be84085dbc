// Loads kernels and submits them.
#include "kernels/cuda/driver/state.h"

#include <stdlib.h>

// What GpuFunction.handle points to.
typedef struct {
    CUfunction function;
    unsigned shared_bytes; // the dynamic shared memory that it has been allowed
} Loaded;

static Status find_function(GpuRuntime *runtime, CUmodule module, const char *name,
                            GpuFunction *function, Error *error) {
    Loaded *loaded = function->handle = arena_new(&runtime->arena, 1, sizeof *loaded);
    TRY(CUDA(cuModuleGetFunction, &loaded->function, module, name));
    TRY(CUDA(cuFuncGetAttribute, &function->registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
             loaded->function));
    return CUDA(cuFuncGetAttribute, &function->local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                loaded->function);
}

static Status load_module(GpuRuntime *runtime, const Text *cubin, GpuModule *module, Error *error) {
    CUmodule loaded;
    // The driver may load lazily, so the image lasts as long as the module.
    TRY(CUDA(cuModuleLoadData, &loaded,
             arena_copy(&runtime->arena, cubin->bytes, cubin->length, 1)));
    *APPEND(runtime->modules, runtime->module_count) = loaded;
    for (int i = 0; i < module->count; i++)
        TRY(find_function(runtime, loaded, module->names[i], &module->functions[i], error));
    module->built = true;
    return STATUS_OK;
}

Status gpu_build(Gpu *gpu, GpuModule *const *modules, int count, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    Phase interrupted = runtime->timeline.phase;
    Compilation *jobs = NULL;
    int job_count = 0;
    for (int i = 0; i < count; i++)
        if (!modules[i]->built)
            APPEND(jobs, job_count)->source = &modules[i]->source;
    if (job_count == 0)
        return STATUS_OK;
    Status status;
    TRY_OR_CLEAN(gpu_enter_phase(gpu, PHASE_COMPILE, error));
    TRY_OR_CLEAN(
        gpu_compiler_run(&runtime->compiler, gpu->limits.architecture, jobs, job_count, error));
    for (int i = 0, job = 0; i < count && job < job_count; i++)
        if (jobs[job].source == &modules[i]->source)
            TRY_OR_CLEAN(load_module(runtime, &jobs[job++].cubin, modules[i], error));
    status = gpu_enter_phase(gpu, interrupted, error);
done:
    for (int job = 0; job < job_count; job++)
        text_free(&jobs[job].cubin);
    free(jobs);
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
        .numAttrs = geometry->starts_early && gpu->limits.architecture >= 90,
    };
    return CUDA(cuLaunchKernelEx, &config, loaded->function, (void *[]){(void *)argument}, NULL);
}
