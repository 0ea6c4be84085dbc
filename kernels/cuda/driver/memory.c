// Allocates on the device, and pinned memory on the host.
#include "kernels/cuda/driver/spares.h"

#include <assert.h>

static Status keep(GpuRuntime *runtime, CUresult result, Allocation made, void **memory,
                   Error *error) {
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        size_t free_bytes, total_bytes;
        TRY(CUDA(cuMemGetInfo, &free_bytes, &total_bytes));
        return error_set(
            error, STATUS_MACHINE,
            "the GPU is out of memory: %.1f MiB more are needed, and %.1f MiB are free",
            (double)made.bytes / 0x1p20, (double)free_bytes / 0x1p20);
    }
    TRY(driver_check(&runtime->driver, result, "cuMemAlloc", error));
    *APPEND(runtime->allocations, runtime->allocation_count) = made;
    *memory = gpu_pointer(made.address);
    return STATUS_OK;
}

static Status allocate_linear(GpuRuntime *runtime, size_t bytes, void **memory, Error *error) {
    if ((*memory = spares_take_memory(runtime, bytes, false)))
        return STATUS_OK;
    CUdeviceptr address = 0;
    CUresult result = runtime->driver.cuMemAlloc(&address, bytes);
    return keep(runtime, result, (Allocation){address, .bytes = bytes}, memory, error);
}

// Rows are padded already, so the driver's pitch is this one. A longer one would do no harm.
static Status allocate_pitched(GpuRuntime *runtime, size_t row_bytes, size_t rows, void **memory,
                               Error *error) {
    if ((*memory = spares_take_memory(runtime, row_bytes * rows, true)))
        return STATUS_OK;
    CUdeviceptr address = 0;
    size_t pitch;
    CUresult result = runtime->driver.cuMemAllocPitch(&address, &pitch, row_bytes, rows, 16);
    return keep(runtime, result, (Allocation){address, row_bytes * rows, .is_pitched = true},
                memory, error);
}

Status gpu_reserve(Gpu *gpu, size_t bytes, const void *contents, void **memory, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    TRY(allocate_linear(runtime, bytes, memory, error));
    if (!contents)
        return CUDA(cuMemsetD8Async, gpu_address(*memory), 0, bytes, runtime->work);
    TRY(CUDA(cuMemcpyHtoDAsync, gpu_address(*memory), contents, bytes, runtime->work));
    return gpu_wait(gpu, error);
}

Status gpu_allocate(Device *device, int field, const Box *held, int count, void **buffers,
                    Layout *layout, Error *error) {
    Gpu *gpu = device;
    const Program *program = gpu->setup.program;
    gpu->layout = gpu_layout(&gpu->setup, PLAIN_FIELD, held);
    *layout = gpu_layout(&gpu->setup, field, held);
    assert(box_extent(&layout->held, 0) <= layout->pitch &&
           box_extent(&layout->held, 1) * layout->pitch <= layout->plane);
    size_t row_bytes = (size_t)layout->pitch * type_size(program->precision);
    size_t bytes = (size_t)gpu_buffer_bytes(&gpu->setup, field, held);
    bool is_pitched = box_cells(&layout->held) > box_extent(&layout->held, 0) &&
                      row_bytes <= gpu->runtime->longest_pitch && !field_skips(program, field, 0);
    for (int i = 0; i < count; i++)
        TRY(is_pitched
                ? allocate_pitched(gpu->runtime, row_bytes, bytes / row_bytes, &buffers[i], error)
                : allocate_linear(gpu->runtime, bytes, &buffers[i], error));
    return STATUS_OK;
}

// The driver puts smaller allocations together, and would share them all.
Status gpu_allocate_mail(Device *device, size_t bytes, void **memory, Error *error) {
    return allocate_linear(((Gpu *)device)->runtime, (size_t)round_up((int64_t)bytes, 2 << 20),
                           memory, error);
}

Status gpu_release(Device *device, void *const *buffers, int count, Error *error) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    for (int i = runtime->allocation_count - 1; i >= 0; i--) {
        CUdeviceptr address = runtime->allocations[i].address;
        for (int k = 0; k < count; k++)
            if (gpu_address(buffers[k]) == address) {
                runtime->allocations[i] = runtime->allocations[--runtime->allocation_count];
                TRY(CUDA(cuMemFree, address));
            }
    }
    return STATUS_OK;
}

// With unified addressing, which all these GPUs have, the device sees it at the same address.
Status gpu_allocate_host(Device *device, size_t bytes, void **memory, Error *error) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    if ((*memory = spares_take_pinned(runtime, bytes)))
        return STATUS_OK;
    TRY(CUDA(cuMemHostAlloc, memory, bytes ? bytes : 1, CU_MEMHOSTALLOC_DEVICEMAP));
    Pinned *pinned = memory_new(1, sizeof *pinned);
    *pinned = (Pinned){*memory, bytes, .older = runtime->pinned};
    runtime->pinned = pinned;
    return STATUS_OK;
}
