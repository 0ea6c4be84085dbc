#include "kernels/cuda/cones.h"

#include "kernels/cones/source.h"
#include "kernels/cuda/runtime.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <stdlib.h>

enum { CONE_THREADS = 512 };

// Code of up to this many nodes is held to half the registers, so that a block fits beside the
// pass.
enum { LIGHT_NODES = 120 };

// Tiles are small, since the next pass waits for the slowest.
const ConeTraits gpu_cone_traits = {.source_tiles = {{256}, {16, 16}, {8, 4, 4}},
                                    .point_tiles = {{256}, {32, 16}, {16, 8, 4}},
                                    .slowness = 4,
                                    .least_cells = 1 << 21};

static bool is_shared(const Gpu *gpu, const Cones *cones) {
    return cones_bytes(cones) <= gpu->limits.block_shared_bytes;
}

void gpu_cones_emit(const Gpu *gpu, const Cones *cones, Text *source) {
    text_printf(source, "\nconstexpr int CONE_THREADS = %d;\n", CONE_THREADS);
    text_printf(source, "constexpr bool IS_SHARED = %s;\n",
                is_shared(gpu, cones) ? "true" : "false");
    int nodes = cones_emit(source, cones, embedded_cone_loops_cuh);
    text_printf(source, "\nconstexpr int CONE_BLOCKS = %d;\n", nodes <= LIGHT_NODES ? 2 : 1);
    text_add(source, embedded_cones_cu);
}

GpuModule *gpu_cones_module(const Gpu *gpu, GpuCones *own) {
    static const char *const names[] = {CONES_KERNEL_NAME};
    if (own->module.count == 0) {
        own->module = (GpuModule){.names = names, .functions = &own->function, .count = 1};
        emit_prelude(&own->module.source, &own->cones->program->graph);
        gpu_cones_emit(gpu, own->cones, &own->module.source);
    }
    return &own->module;
}

// Blocks take turns on the tiles if there are more than the GPU holds at once. Launches have few
// sizes, so the scratch seldom grows.
static Status reserve_windows(Gpu *gpu, GpuCones *own, int64_t *blocks, Error *error) {
    int64_t bytes = (int64_t)cones_bytes(own->cones);
    *blocks =
        least(*blocks, least(2 * (int64_t)gpu->limits.multiprocessors, MOST_WINDOW_BYTES / bytes));
    if (*blocks <= own->blocks)
        return STATUS_OK;
    TRY(gpu_reserve(gpu, (size_t)(*blocks * bytes), NULL, &own->scratch, error));
    own->blocks = *blocks;
    return STATUS_OK;
}

Status gpu_cones_launch(Gpu *gpu, GpuCones *own, const Launch *launch, Error *error) {
    const Cones *cones = own->cones;
    int64_t blocks = launch->cones->tile_count;
    bool shares = is_shared(gpu, cones), commits = launch->cones->mode == CONES_COMMIT;
    if (!shares)
        TRY(reserve_windows(gpu, own, &blocks, error));
    ConeWork *work =
        memory_new(1, sizeof *work + (2 * (size_t)cones->field_count + 1) * sizeof(void *));
    *work = *launch->cones;
    work->clock = gpu->clock + (ptrdiff_t)launch->clock_row * cones->program->clock_count;
    work->scalars = gpu->scalars;
    work->scratch = own->scratch;
    cones_list_buffers(cones, launch->in, launch->out, (void **)(work + 1));
    const GpuGeometry geometry = {{(unsigned)blocks, 1, 1},
                                  {CONE_THREADS, 1, 1},
                                  shares && !commits ? (unsigned)cones_bytes(cones) : 0,
                                  .starts_early = true};
    Status status = gpu_launch(gpu, &own->function, &geometry, work, error);
    free(work);
    return status;
}
