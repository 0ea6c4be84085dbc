#include "kernels/cuda/family.h"

#include "kernels/cuda/packing.h"
#include "plan/stage.h"

#include <stdio.h>
#include <stdlib.h>

bool part_open_map(const Gpu *gpu, Part *part) {
    const Stage *stage = part->stage;
    Roots roots = {0};
    for (int i = 0; i < stage->map.count; i++)
        if (store_renamed(gpu->setup.program, &stage->map.stores[i]) < 0)
            *APPEND(roots.nodes, roots.count) = stage->map.stores[i].value;
    if (roots.count == 0)
        return false;
    Gather *gather = &part->gather;
    gather_open(gather, gpu->setup.program, roots);
    for (int i = 0; i < stage->map.count; i++)
        if (store_renamed(gpu->setup.program, &stage->map.stores[i]) < 0)
            *APPEND(gather->fields, gather->field_count) = stage->map.stores[i].field;
    return true;
}

static const double launch_seconds = 2.5e-6;

// A cell at a wall along x moves a whole sector of memory.
static double box_seconds(const Gpu *gpu, const Part *part) {
    enum { SECTOR_BYTES = 32 };
    int64_t cell_bytes = (int64_t)type_size(gpu->setup.program->precision);
    double seconds = launch_seconds;
    Box grid = grid_box(&gpu->setup.program->grid);
    double share = (double)box_cells(&gpu->setup.typical) / (double)box_cells(&grid);
    for (const Box *box = part->boxes.items; box < part->boxes.items + part->boxes.count; box++) {
        double bytes = (double)round_up(box_extent(box, 0) * cell_bytes, SECTOR_BYTES) *
                       (double)(box_extent(box, 1) * box_extent(box, 2) * part->gather.field_count);
        seconds += 2 * bytes * share / gpu->limits.bytes_per_second;
    }
    return seconds;
}

// Such a kernel loads every neighbour from the cache, and finds fewer there the farther it reads. A
// stage that reads too much for its chunks to fit in registers loads cell by cell.
double part_map_seconds(const Gpu *gpu, const Part *part) {
    const GpuLimits *limits = &gpu->limits;
    const Program *program = gpu->setup.program;
    const Gather *gather = &part->gather;
    if (part->family == &box_family)
        return box_seconds(gpu, part);
    Box grid = grid_box(&program->grid);
    double cells = (double)box_cells(&gpu->setup.typical), share = cells / (double)box_cells(&grid);
    double bytes = 0;
    for (int i = 0; i < gather->field_count; i++) {
        Box stored = field_stored_box(program, gather->fields[i], &grid);
        bytes += (double)box_cells(&stored) * share * (double)type_size(program->precision);
    }
    bool is_wide = gather->width > 1 || gather->load_count < 64;
    double work = fmin(gather->cost, 1e6) + 4 + gather->load_count * (is_wide ? 0 : 12);
    double lanes = program->precision == TYPE_F64 ? limits->double_lanes : limits->float_lanes;
    double computing = cells * work / lanes / limits->multiprocessors / limits->clock_hz;
    double moving =
        bytes * (1 + 0.03 * footprint_reach(&gather->reach, 2)) / gpu_bandwidth(gpu, bytes);
    return launch_seconds + fmax(computing, moving);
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
    bool has_ghosts = gather_has_ghosts(gather);
    if (!stencil || gather->roots.count > 4)
        return 1;
    int registers =
        gather_registers(gather, gpu->setup.program) + 16 + (has_ghosts ? GHOST_REGISTERS : 0);
    bool light = part->stage->kind == STAGE_MAP && gather->cost <= 40 && !has_ghosts;
    return (int)least(gpu->limits.registers / BLOCK_THREADS / registers, light ? 4 : 2);
}

void part_emit_cells(const Gpu *gpu, const Part *part, const char *value_type, const char *more,
                     Text *source) {
    char space[sizeof part->name + 8], type[32];
    (void)snprintf(space, sizeof space, "for_%s", part->name);
    (void)snprintf(type, sizeof type, "%sArgument<%d>",
                   part->family == &box_family       ? "Box"
                   : part->family == &extract_family ? "Extract"
                                                     : "",
                   (int)greatest(1, part->gather.field_count));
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

Status part_submit_work(Gpu *gpu, const Part *part, const Launch *launch, Work work,
                        const void *tail, size_t tail_bytes, int64_t blocks, Error *error) {
    const Program *program = gpu->setup.program;
    const Gather *gather = &part->gather;
    for (int axis = 0; axis < 2; axis++) {
        work.across[axis][0] = launch->box.begin[axis];
        work.across[axis][1] = launch->box.end[axis];
    }
    work.step = launch->step;
    work.pass = launch->pass;
    work.clock = gpu->clock + (size_t)launch->clock_row * (size_t)program->clock_count;
    work.scalars = gpu->scalars;

    size_t slots = (size_t)greatest(1, gather->field_count);
    Work *argument = memory_new(1, sizeof work + slots * sizeof(uint64_t) + tail_bytes);
    *argument = work;
    uint64_t *origins = (uint64_t *)(argument + 1);
    for (int i = 0; i < gather->field_count; i++) {
        void *const *buffers = i < gather->input_count ? launch->in : launch->out;
        origins[i] = packing_origin(gpu, gather->fields[i], buffers[gather->fields[i]]);
    }
    if (tail)
        memcpy(origins + slots, tail, tail_bytes);
    Status status = part_submit(gpu, &part->function, blocks, argument, error);
    free(argument);
    return status;
}
