#include "kernels/cuda/family.h"

#include "base/ranks.h"
#include "plan/stage.h"

#include <stdio.h>
#include <stdlib.h>

bool part_open_map(const Gpu *gpu, Part *part) {
    const Stage *stage = part->stage;
    Roots roots = {0};
    for (int i = 0; i < stage->map.count; i++)
        if (store_renamed(gpu->setup.program, &stage->map.stores[i]) < 0)
            *APPEND(roots.nodes, roots.count) = stage->map.stores[i].value;
    if (roots.count > 0)
        gather_open(&part->gather, gpu->setup.program, roots);
    return roots.count > 0;
}

// Such a kernel loads every neighbour from the cache, and finds fewer there the farther it reads. A
// stage that reads too much for its chunks to fit in registers loads cell by cell.
double part_map_seconds(const Gpu *gpu, const Part *part) {
    const GpuLimits *limits = &gpu->limits;
    const Program *program = gpu->setup.program;
    const Gather *gather = &part->gather;
    Box grid = grid_box(&program->grid);
    double cells = (double)box_cells(&grid) / ranks_count();
    double bytes =
        cells * (gather->input_count + gather->roots.count) * (double)type_size(program->precision);
    bool is_wide = gather->width > 1 || gather->load_count < 64;
    double work = fmin(gather->cost, 1e6) + 4 + gather->load_count * (is_wide ? 0 : 12);
    double lanes = program->precision == TYPE_F64 ? limits->double_lanes : limits->float_lanes;
    double computing = cells * work / lanes / limits->multiprocessors / limits->clock_hz;
    double moving =
        bytes * (1 + 0.03 * footprint_reach(&gather->reach, 2)) / gpu_bandwidth(gpu, bytes);
    return 2.5e-6 + fmax(computing, moving) + gpu_exchange_seconds(gpu);
}

void part_emit_head(const Part *part, const char *argument_type, int blocks, Text *source) {
    text_add(source, "extern \"C\" __global__ void __launch_bounds__(BLOCK_THREADS");
    if (blocks > 1)
        text_printf(source, ", %d", blocks);
    text_printf(source, ")\n%s(const __grid_constant__ %s argument) {\n", part->name,
                argument_type);
}

// Blocks on a multiprocessor that leave a stencil's chunks just enough registers. Left to itself,
// the compiler either issues their loads a few at a time, or spends registers on reads past walls.
static int blocks_for(const Gpu *gpu, const Part *part) {
    const Gather *gather = &part->gather;
    bool stencil = gather->chunk_count > gather->input_count * gather->rows;
    bool mends = gather_mends(gather);
    if (!stencil || gather->roots.count > 4)
        return 1;
    int registers =
        gather_registers(gather, gpu->setup.program) + 16 + (mends ? MEND_REGISTERS : 0);
    bool light = part->stage->kind == STAGE_MAP && gather->cost <= 40 && !mends;
    return (int)least(gpu->limits.registers / BLOCK_THREADS / registers, light ? 4 : 2);
}

void part_emit_cells(const Gpu *gpu, const Part *part, const char *value_type, int outputs,
                     const char *more, Text *source) {
    char space[sizeof part->name + 8], type[32];
    (void)snprintf(space, sizeof space, "for_%s", part->name);
    (void)snprintf(type, sizeof type, "Argument<%d>",
                   (int)greatest(1, part->gather.input_count + outputs));
    gather_emit(&part->gather, &gpu->setup, space, value_type, source);
    if (*more)
        text_printf(source, "namespace %s {\n%s}\n\n", space, more);
    part_emit_head(part, type, blocks_for(gpu, part), source);
    text_printf(source, "    using namespace %s;\n", space);
}

int64_t part_resident_blocks(const Gpu *gpu, const Part *part) {
    int64_t registers = round_up(greatest(part->function.registers, 1), 8);
    int64_t threads = least(gpu->limits.threads, gpu->limits.registers / registers);
    return gpu->limits.multiprocessors * greatest(1, threads / BLOCK_THREADS);
}

Status part_submit(Gpu *gpu, const GpuFunction *function, int64_t blocks, const void *argument,
                   Error *error) {
    if (blocks > INT32_MAX)
        return error_set(error, STATUS_MACHINE, "the grid is too large for one launch on the GPU");
    const GpuGeometry geometry = {{(unsigned)blocks, 1, 1}, {BLOCK_THREADS, 1, 1}, 0, true};
    return gpu_launch(gpu, function, &geometry, argument, error);
}

// Where cell (0, 0, 0) would be. That may be outside the buffer, so it is a number.
static uint64_t origin_of(const Gpu *gpu, const void *buffer) {
    const Layout *layout = &gpu->layout;
    const int64_t *first = layout->held.begin;
    int64_t cells = first[0] + first[1] * layout->pitch + first[2] * layout->plane;
    return (uintptr_t)buffer - (uint64_t)cells * type_size(gpu->setup.program->precision);
}

Status part_submit_work(Gpu *gpu, const Part *part, const Launch *launch, Work work, int64_t blocks,
                        Error *error) {
    const Program *program = gpu->setup.program;
    const Gather *gather = &part->gather;
    work.step = launch->step;
    work.pass = launch->pass;
    work.clock = gpu->clock + (size_t)launch->clock_row * (size_t)program->clock_count;
    work.scalars = gpu->scalars;

    size_t most = (size_t)gather->input_count + (size_t)gather->roots.count;
    Work *argument = memory_new(1, sizeof work + most * sizeof(uint64_t));
    *argument = work;
    uint64_t *next = (uint64_t *)(argument + 1);
    for (int i = 0; i < gather->input_count; i++)
        *next++ = origin_of(gpu, launch->in[gather->inputs[i]]);
    for (int i = 0; part->stage->kind == STAGE_MAP && i < part->stage->map.count; i++)
        if (store_renamed(program, &part->stage->map.stores[i]) < 0)
            *next++ = origin_of(gpu, launch->out[part->stage->map.stores[i].field]);
    Status status = part_submit(gpu, &part->function, blocks, argument, error);
    free(argument);
    return status;
}
