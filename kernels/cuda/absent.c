// Stands in for driver/ in a build without the CUDA Toolkit, which can plan but not run.
#include "kernels/cuda/runtime.h"

#ifndef CUSIM_HAVE_CUDA

static Status refuse(Error *error) {
    return error_set(error, STATUS_MACHINE,
                     "this cusim was built without the CUDA Toolkit; install it and build again");
}

Status gpu_list(Text *lines, Error *error) {
    (void)lines;
    return refuse(error);
}

Status gpu_open(Gpu *gpu, DeviceFacts *facts, Error *error) {
    (void)gpu, (void)facts;
    return refuse(error);
}

void gpu_close(Gpu *gpu) {
    (void)gpu;
}

Status gpu_build(Gpu *gpu, GpuModule *const *modules, int count, Error *error) {
    (void)gpu, (void)modules, (void)count;
    return refuse(error);
}

Status gpu_launch(Gpu *gpu, const GpuFunction *function, const GpuGeometry *geometry,
                  const void *argument, Error *error) {
    (void)gpu, (void)function, (void)geometry, (void)argument;
    return refuse(error);
}

Status gpu_reserve(Gpu *gpu, size_t bytes, const void *contents, void **memory, Error *error) {
    (void)gpu, (void)bytes, (void)contents, (void)memory;
    return refuse(error);
}

Status gpu_wait(Gpu *gpu, Error *error) {
    (void)gpu;
    return refuse(error);
}

Status gpu_allocate_host(Device *device, size_t bytes, void **memory, Error *error) {
    (void)device, (void)bytes, (void)memory;
    return refuse(error);
}

#endif
