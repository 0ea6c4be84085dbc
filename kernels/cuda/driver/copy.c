// Copies between the host and the device.
#include "kernels/cuda/driver/state.h"

enum { SLOT_BYTES = 4 << 20 };

typedef enum { TO_DEVICE, TO_HOST } Direction;

// Rows of one buffer that are evenly spaced, and dense on the host.
typedef struct {
    CUdeviceptr device;
    char *host;
    size_t row_bytes, rows, pitch;
} Piece;

static size_t piece_bytes(const Piece *piece) {
    return piece->row_bytes * piece->rows;
}

// The piece of a box that starts `done` bytes into its dense cells, of at most `limit` bytes.
static Piece next_piece(const Gpu *gpu, int field, const void *buffer, const Box *box,
                        const void *cells, size_t done, size_t limit) {
    const Layout own = gpu_field_layout(gpu, field), *layout = &own;
    int64_t size = (int64_t)type_size(gpu->setup.program->precision);
    int64_t width = box_extent(box, 0), height = box_extent(box, 1);
    int64_t cell = (int64_t)done / size, most = (int64_t)limit / size;
    int64_t x = cell % width, row = cell / width, y = row % height, z = row / height;
    int64_t first = box->begin[0] + x - layout->held.begin[0] +
                    (box->begin[1] + y - layout->held.begin[1]) * layout->pitch +
                    (box->begin[2] + z - layout->held.begin[2]) * layout->plane;
    int64_t rows =
        height * layout->pitch == layout->plane ? height * box_extent(box, 2) - row : height - y;
    size_t pitch = (size_t)(layout->pitch * size);
    if (x > 0 || width > most || pitch > gpu->runtime->longest_pitch)
        rows = 1;
    width = least(width - x, most);
    return (Piece){gpu_address(buffer) + (CUdeviceptr)(first * size), (char *)cells + done,
                   (size_t)(width * size), (size_t)least(rows, most / width), pitch};
}

static Status submit(GpuRuntime *runtime, const Piece *piece, Direction direction, CUstream stream,
                     Error *error) {
    if (piece->rows == 1 || piece->row_bytes == piece->pitch)
        return direction == TO_DEVICE
                   ? CUDA(cuMemcpyHtoDAsync, piece->device, piece->host, piece_bytes(piece), stream)
                   : CUDA(cuMemcpyDtoHAsync, piece->host, piece->device, piece_bytes(piece),
                          stream);
    const CUDA_MEMCPY2D to_device = {
        .srcMemoryType = CU_MEMORYTYPE_HOST,
        .srcHost = piece->host,
        .srcPitch = piece->row_bytes,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = piece->device,
        .dstPitch = piece->pitch,
        .WidthInBytes = piece->row_bytes,
        .Height = piece->rows,
    };
    const CUDA_MEMCPY2D to_host = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = piece->device,
        .srcPitch = piece->pitch,
        .dstMemoryType = CU_MEMORYTYPE_HOST,
        .dstHost = piece->host,
        .dstPitch = piece->row_bytes,
        .WidthInBytes = piece->row_bytes,
        .Height = piece->rows,
    };
    return CUDA(cuMemcpy2DAsync, direction == TO_DEVICE ? &to_device : &to_host, stream);
}

static size_t dense_bytes(const Gpu *gpu, const Box *box) {
    return (size_t)box_cells(box) * type_size(gpu->setup.program->precision);
}

static Status submit_box(const Gpu *gpu, int field, const void *buffer, const Box *box,
                         const void *cells, Direction direction, CUstream stream, Error *error) {
    size_t total = dense_bytes(gpu, box);
    for (size_t done = 0; done < total;) {
        Piece piece = next_piece(gpu, field, buffer, box, cells, done, total);
        TRY(submit(gpu->runtime, &piece, direction, stream, error));
        done += piece_bytes(&piece);
    }
    return STATUS_OK;
}

Status gpu_write(Device *device, int field, void *buffer, const Box *box, const void *cells,
                 Error *error) {
    const Gpu *gpu = device;
    return submit_box(gpu, field, buffer, box, cells, TO_DEVICE, gpu->runtime->work, error);
}

static bool is_pinned(GpuRuntime *runtime, const void *memory) {
    for (const Pinned *pinned = runtime->pinned; pinned; pinned = pinned->older)
        if ((uintptr_t)memory - (uintptr_t)pinned->memory < pinned->bytes)
            return true;
    return false;
}

// Pinning is slow, so a small grid gets small slots.
static Status prepare_staging(const Gpu *gpu, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    if (runtime->staging.memory)
        return STATUS_OK;
    size_t bytes = (size_t)least((int64_t)dense_bytes(gpu, &gpu->layout.held), SLOT_BYTES);
    runtime->staging.slot_bytes = bytes;
    return CUDA(cuMemHostAlloc, &runtime->staging.memory, STAGING_SLOTS * bytes, 0);
}

static Status read_staged(const Gpu *gpu, CUevent fence, int field, const void *buffer,
                          const Box *box, void *cells, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    Staging *staging = &runtime->staging;
    TRY(prepare_staging(gpu, error));
    TRY(CUDA(cuStreamWaitEvent, staging->stream, fence, 0));
    size_t total = dense_bytes(gpu, box), asked = 0, got = 0;
    Piece pieces[STAGING_SLOTS] = {{0}};
    for (int slot = 0; got < total; slot = (slot + 1) % STAGING_SLOTS) {
        Piece *piece = &pieces[slot];
        if (piece->rows) {
            TRY(CUDA(cuEventSynchronize, staging->filled[slot]));
            memcpy((char *)cells + got, piece->host, piece_bytes(piece));
            got += piece_bytes(piece);
        }
        if (asked == total)
            continue;
        *piece = next_piece(gpu, field, buffer, box, cells, asked, staging->slot_bytes);
        piece->host = (char *)staging->memory + (size_t)slot * staging->slot_bytes;
        TRY(submit(runtime, piece, TO_HOST, staging->stream, error));
        TRY(CUDA(cuEventRecord, staging->filled[slot], staging->stream));
        asked += piece_bytes(piece);
    }
    return STATUS_OK;
}

Status gpu_read(Device *device, int fence, int field, const void *buffer, const Box *box,
                void *cells, Error *error) {
    const Gpu *gpu = device;
    GpuRuntime *runtime = gpu->runtime;
    TRY(CUDA(cuCtxSetCurrent, runtime->context)); // each thread has its own
    if (is_pinned(runtime, cells)) {
        TRY(CUDA(cuStreamWaitEvent, runtime->direct, runtime->fences[fence], 0));
        TRY(submit_box(gpu, field, buffer, box, cells, TO_HOST, runtime->direct, error));
        return CUDA(cuStreamSynchronize, runtime->direct);
    }
    if (pthread_mutex_lock(&runtime->staging.lock))
        return error_set(error, STATUS_MACHINE, "cannot lock the GPU's staging memory");
    Status status = read_staged(gpu, runtime->fences[fence], field, buffer, box, cells, error);
    (void)pthread_mutex_unlock(&runtime->staging.lock); // cannot fail: this thread holds it
    return status;
}

Status gpu_copy_mail(Device *device, void *mail, void *host, size_t bytes, bool to_host,
                     Error *error) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    const Piece piece = {gpu_address(mail), host, bytes, 1, bytes};
    TRY(submit(runtime, &piece, to_host ? TO_HOST : TO_DEVICE, runtime->direct, error));
    return CUDA(cuStreamSynchronize, runtime->direct);
}

Status gpu_fetch(Device *device, int fence, const void *memory, size_t bytes, void *to,
                 Error *error) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    TRY(CUDA(cuStreamWaitEvent, runtime->direct, runtime->fences[fence], 0));
    TRY(CUDA(cuMemcpyDtoHAsync, to, gpu_address(memory), bytes, runtime->direct));
    return CUDA(cuStreamSynchronize, runtime->direct);
}

// The driver has taken a copy of ordinary memory by the time it returns, but reads pinned memory
// when the stream gets there.
static Status set_table(Gpu *gpu, const double *table, const double *values, size_t count,
                        Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    if (count == 0)
        return STATUS_OK;
    TRY(CUDA(cuMemcpyHtoDAsync, gpu_address(table), values, count * sizeof *values, runtime->work));
    return is_pinned(runtime, values) ? gpu_wait(gpu, error) : STATUS_OK;
}

Status gpu_set_clock(Device *device, const double *rows, int row_count, Error *error) {
    Gpu *gpu = device;
    size_t count = (size_t)row_count * (size_t)gpu->setup.program->clock_count;
    return set_table(gpu, gpu->clock, rows, count, error);
}

Status gpu_set_scalars(Device *device, const double *scalars, Error *error) {
    Gpu *gpu = device;
    return set_table(gpu, gpu->scalars, scalars, (size_t)gpu->setup.program->scalar_count, error);
}
