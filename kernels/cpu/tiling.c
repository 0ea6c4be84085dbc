#include "kernels/cpu/tiling.h"

#include "kernels/partial.h"

#include <math.h>

static int64_t unit_of(const Tiling *tiling, int axis) {
    return axis == ALONG_X ? tiling->unit : 1;
}

int64_t tiling_extent(const Tiling *tiling, int axis) {
    int64_t unit = unit_of(tiling, axis), extent = box_extent(&tiling->box, axis);
    return least(extent, divide_up(divide_up(extent, unit), tiling->count[axis]) * unit);
}

Box tiling_tile(const Tiling *tiling, int64_t number) {
    Box tile = tiling->box;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t count = tiling->count[axis];
        if (count == 1)
            continue;
        int64_t unit = unit_of(tiling, axis), index = number % count;
        int64_t units = divide_up(box_extent(&tile, axis), unit);
        int64_t each = units / count, longer = units % count;
        tile.begin[axis] += (index * each + least(index, longer)) * unit;
        tile.end[axis] = least(tile.end[axis], tile.begin[axis] + (each + (index < longer)) * unit);
        number /= count;
    }
    return tile;
}

static int64_t cells_in_line(const Program *program) {
    return LINE_BYTES / (int64_t)type_size(program->precision);
}

Tiling tiling_start(const Program *program, const Pipeline *pipeline, const Box *cells) {
    Tiling tiling = {.unit = pipeline->folded ? SUM_RUN : cells_in_line(program),
                     .count = {1, 1, 1}};
    for (int axis = 0; axis < AXES; axis++) {
        tiling.box.begin[loop_axis(&program->grid, axis)] = cells->begin[axis];
        tiling.box.end[loop_axis(&program->grid, axis)] = cells->end[axis];
    }
    return tiling;
}

static void lay_out_scratch(Tiling *tiling, const Program *program, const Pipeline *pipeline,
                            TileShape shape) {
    const Grid *grid = &program->grid;
    for (int axis = 0; axis < AXES; axis++) {
        bool whole = tiling_extent(tiling, axis) == grid->size[loop_axis(grid, axis)];
        tiling->closed[axis] =
            !grid->periodic[loop_axis(grid, axis)] || (whole && axis != ALONG_SLICES);
        if (axis != ALONG_SLICES)
            tiling->pad[axis] = footprint_reach(whole ? &pipeline->ghosts : &pipeline->halo, axis);
    }
    int64_t line = cells_in_line(program), widest = (int64_t)type_size(program->precision);
    tiling->slice_count = 0;
    for (int i = 0; i < pipeline->window_count; i++) {
        const Window *window = &pipeline->windows[i];
        widest = greatest(widest, (int64_t)type_size(window->type));
        if (window->kind == WINDOW_SCRATCH && window_is_used(window))
            tiling->slice_count += window_slices(window, tiling->batch);
    }
    tiling->pad[0] = round_up(greatest(tiling->pad[0], shape.pad), line);
    tiling->pitch =
        greatest(shape.pitch, round_up(tiling_extent(tiling, 0), line) + 2 * tiling->pad[0]);
    int64_t cells = tiling->pitch * (tiling_extent(tiling, 1) + 2 * tiling->pad[1]);
    // An odd number of lines spreads the slices over the cache's sets.
    tiling->slice_bytes = (cells * widest / LINE_BYTES | 1) * LINE_BYTES;
}

void tiling_cut(Tiling *tiling, const Program *program, const Pipeline *pipeline, TileShape shape,
                int64_t slabs) {
    const Box *box = &tiling->box;
    tiling->count[0] = divide_up(box_extent(box, 0), round_up(shape.width, tiling->unit));
    tiling->count[1] = divide_up(box_extent(box, 1), shape.rows);
    tiling->count[2] = least(slabs, box_extent(box, 2));
    tiling->batch = shape.batch;
    lay_out_scratch(tiling, program, pipeline, shape);
    // An index along x is wrapped only once.
    bool wraps_twice =
        !tiling->closed[0] && footprint_reach(&pipeline->halo, 0) > program->grid.size[0];
    tiling->cycles = wraps_twice ? INFINITY : 0;
}

TileShape tiling_shape(const Tiling *tiling) {
    return (TileShape){tiling_extent(tiling, 0), tiling_extent(tiling, 1), tiling->batch,
                       tiling->pad[0], tiling->pitch};
}
