// The part of the back end that talks to the driver. It lives in driver/, which needs the toolkit's
// headers; absent.c stands in without them. Each Device starts with a Gpu. The contracts are those
// of Backend.
#ifndef CUSIM_KERNELS_CUDA_RUNTIME_H
#define CUSIM_KERNELS_CUDA_RUNTIME_H

#include "kernels/cuda/gpu.h"

Status gpu_list(Text *lines, Error *error);
bool gpu_is_installed(void);

// Fills in the limits of the GPU that gpu->setup asks for, and unless it only plans, starts it.
// Close it even if this fails.
MUST_CHECK Status gpu_open(Gpu *gpu, DeviceFacts *facts, Error *error);
void gpu_close(Gpu *gpu);

// A lone row has slack, since kernels load whole vectors around the halos of a split 1D grid.
static inline int64_t gpu_buffer_bytes(const Setup *setup, int field, const Box *held) {
    Type precision = setup->program->precision;
    Layout layout = gpu_layout(setup, field, held);
    if (box_cells(&layout.held) > box_extent(&layout.held, 0))
        return layout.plane * box_extent(&layout.held, 2) * (int64_t)type_size(precision);
    return gpu_row_bytes(box_extent(&layout.held, 0) + 16, precision);
}

Status gpu_allocate(Device *device, int field, const Box *held, int count, void **buffers,
                    Layout *layout, Error *error);
Status gpu_release(Device *device, void *const *buffers, int count, Error *error);
// Kernels may write to this memory, at the same address.
Status gpu_allocate_host(Device *device, size_t bytes, void **memory, Error *error);
Status gpu_write(Device *device, int field, void *buffer, const Box *box, const void *cells,
                 Error *error);
Status gpu_read(Device *device, int fence, int field, const void *buffer, const Box *box,
                void *cells, Error *error);
Status gpu_allocate_mail(Device *device, size_t bytes, void **memory, Error *error);
Status gpu_copy_mail(Device *device, void *mail, void *host, size_t bytes, bool to_host,
                     Error *error);
bool gpu_share_mail(Device *device, void *mail, MailKey *key);
void *gpu_open_mail(Device *device, const MailKey *key);
Status gpu_fetch(Device *device, int fence, const void *memory, size_t bytes, void *to,
                 Error *error);
Status gpu_set_clock(Device *device, const double *rows, int row_count, Error *error);
Status gpu_set_scalars(Device *device, const double *scalars, Error *error);
Status gpu_place_fence(Device *device, int fence, Error *error);
Status gpu_check_fence(Device *device, int fence, bool wait, bool *reached, Error *error);
Status gpu_enter_phase(Device *device, Phase phase, Error *error);
Status gpu_phase_seconds(Device *device, double seconds[PHASE_COUNT], Error *error);
void gpu_enter(Device *device);
void gpu_leave(Device *device);
void gpu_bequeath(Device *device);
Status gpu_wait_for_all(Device *device, Error *error);

#endif
