#include "kernels/cuda/ring/shape.h"

#include "kernels/cuda/fused.h"

enum { MOST_THREADS = 1024, BLOCK_RESERVED_BYTES = 1024, MOST_PASSES = 64 };

void shape_write(const RingShape *shape, Text *text) {
    const RingStyle *style = &shape->style;
    text_printf(text, "%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d,%d", shape->form, shape->depth,
                shape->tile[0], shape->tile[1], shape->threads, shape->blocks, style->patch[0],
                style->patch[1], style->staging, style->columns, style->queues, style->lags,
                style->ahead, shape->span, shape->has_interior);
}

bool shape_read(const char *name, RingShape *shape) {
    int n[RING_SHAPE_NUMBERS];
    if (!fused_read_name(name, "ring", n, RING_SHAPE_NUMBERS))
        return false;
    *shape =
        (RingShape){n[0],  n[1], {n[2], n[3]},
                    n[4],  n[5], {{n[6], n[7]}, (Staging)n[8], n[9], (Queueing)n[10], n[11], n[12]},
                    n[13], n[14]};
    bool valid = n[1] >= 1 && n[8] <= STAGE_EVERYTHING && n[10] <= QUEUE_STENCILS && n[12] >= 1 &&
                 n[12] <= 4;
    for (int i = 0; i < RING_SHAPE_NUMBERS; i++)
        valid &= n[i] >= (i >= 2 && i < 8);
    return valid && n[7] <= 4 && (n[6] == 1 || n[6] == 2 || n[6] == 4);
}

static int chunk_cells(const RingSchedule *schedule) {
    return 16 / (int)type_size(schedule->levels->program->precision);
}

static int ring_padding(const RingSchedule *schedule, int source) {
    const int *overshoot = schedule->source_plans[source].overshoot;
    return (int)round_up(greatest(overshoot[0], overshoot[1]), chunk_cells(schedule));
}

int shape_ring_stride(const RingShape *shape, const RingSchedule *schedule, int source) {
    const Margins *margins = &schedule->source_plans[source].margins;
    int64_t cells =
        (int64_t)margins_extent(margins, shape->tile, 0) * margins_extent(margins, shape->tile, 1);
    return (int)least(round_up(cells, chunk_cells(schedule)), 1 << 20) +
           ring_padding(schedule, source);
}

int64_t shape_place_rings(const RingShape *shape, const RingSchedule *schedule, int *starts) {
    int64_t cells = 0;
    for (int source = 0; source < schedule->levels->source_count; source++) {
        int depth = window_depth(&schedule->source_plans[source].ring);
        if (depth == 0)
            continue;
        cells += ring_padding(schedule, source);
        if (starts)
            starts[source] = (int)cells;
        cells += (int64_t)depth * shape_ring_stride(shape, schedule, source);
    }
    return cells;
}

int64_t shape_inner_tiles(const RingShape *shape, const Levels *levels, int axis) {
    int64_t first = divide_up(greatest(0, levels->interior->begin[axis]), shape->tile[axis]);
    int64_t end = least(levels->interior->end[axis] / shape->tile[axis],
                        shape_tiles(shape, &levels->program->grid, axis));
    return greatest(0, end - first);
}

bool shape_suits_interior(const RingShape *shape, const Levels *levels) {
    const Grid *grid = &levels->program->grid;
    return levels->interior &&
           4 * shape_inner_tiles(shape, levels, 0) * shape_inner_tiles(shape, levels, 1) >=
               shape_tiles(shape, grid, 0) * shape_tiles(shape, grid, 1);
}

bool ring_shape_fits(const RingShape *shape, const RingSchedule *schedule,
                     const GpuLimits *limits) {
    const Levels *levels = schedule->levels;
    const Program *program = levels->program;
    const RingStyle *style = &shape->style;
    if (shape->tile[0] % chunk_cells(schedule) != 0 || style->patch[0] > chunk_cells(schedule) ||
        shape->tile[1] % style->patch[1] != 0 ||
        (program->grid.dimensions == 2 && shape->tile[1] > 1) || shape->threads % RING_WARP != 0 ||
        shape->threads > MOST_THREADS || shape->threads * shape->blocks > limits->threads ||
        shape->blocks > limits->blocks)
        return false;
    for (int i = 0; i < levels->level_count; i++) {
        bool once = style->columns || (style->queues && i == levels->level_count - 1);
        if (shape_items(shape, &schedule->level_plans[i].frame) >
            shape->threads * (once ? 1 : MOST_PASSES))
            return false;
    }
    int64_t bytes =
        shape_place_rings(shape, schedule, NULL) * (int64_t)type_size(program->precision);
    return bytes <= limits->block_shared_bytes &&
           shape->blocks * (bytes + BLOCK_RESERVED_BYTES) <= limits->shared_bytes;
}
