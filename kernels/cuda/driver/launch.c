// Loads kernels and submits them.
#include "kernels/cuda/driver/state.h"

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

Status gpu_build(Gpu *gpu, const Text *source, const char *const *names, int count,
                 GpuFunction *functions, Error *error) {
    for (int i = 0; i < count; i++)
        functions[i] = (GpuFunction){0};
    if (gpu->setup.plan_only)
        return STATUS_OK;
    GpuRuntime *runtime = gpu->runtime;
    Phase interrupted = runtime->timeline.phase;
    Text cubin = {0};
    CUmodule module;
    Status status;
    TRY_OR_CLEAN(gpu_enter_phase(gpu, PHASE_COMPILE, error));
    TRY_OR_CLEAN(
        gpu_compiler_run(&runtime->compiler, source, gpu->limits.architecture, &cubin, error));
    // The driver may load lazily, so the image lasts as long as the module.
    TRY_OR_CLEAN(
        CUDA(cuModuleLoadData, &module, arena_copy(&runtime->arena, cubin.bytes, cubin.length, 1)));
    *APPEND(runtime->modules, runtime->module_count) = module;
    for (int i = 0; i < count; i++)
        TRY_OR_CLEAN(find_function(runtime, module, names[i], &functions[i], error));
    status = gpu_enter_phase(gpu, interrupted, error);
done:
    text_free(&cubin);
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
