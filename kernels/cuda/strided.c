#include "kernels/cuda/strided.h"

#include "kernels/embedded.h"
#include "kernels/emit.h"

enum { THREADS = 256, BLOCKS_EACH = 32 }; // of a multiprocessor

static Status build(Gpu *gpu, GpuFunction *kernel, Error *error) {
    static const char *const name = "copy_strided";
    GpuFunction built = {0};
    GpuModule module = {.names = &name, .functions = &built, .count = 1};
    emit_prelude(&module.source, NULL);
    text_add(&module.source, embedded_strided_h);
    text_add(&module.source, embedded_strided_cu);
    Status status = gpu_build(gpu, (GpuModule *[]){&module}, 1, error);
    text_free(&module.source);
    if (status == STATUS_OK)
        *kernel = built;
    return status;
}

Status strided_submit(Gpu *gpu, GpuFunction *kernel, const StridedCopy *copy, Error *error) {
    if (!kernel->handle)
        TRY(build(gpu, kernel, error));
    int64_t blocks = least(divide_up(copy->size[0] * copy->size[1] * copy->size[2], THREADS),
                           (int64_t)BLOCKS_EACH * gpu->limits.multiprocessors);
    const GpuGeometry geometry = {.blocks = {(unsigned)blocks, 1, 1}, .threads = {THREADS, 1, 1}};
    return gpu_launch(gpu, kernel, &geometry, copy, error);
}
