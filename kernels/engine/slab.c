#include "kernels/engine/slab.h"

#include "base/numbers.h"
#include "kernels/backend.h"
#include "plan/stage.h"

static void note_reach(const Program *program, const Stage *stage, void *context) {
    int64_t *reach = context;
    Footprint reads = footprint_of_stage(program, stage);
    *reach = greatest(*reach, footprint_reach(&reads, grid_slab_axis(&program->grid)));
}

static int64_t halo_unit(int axis) {
    return axis == 0 ? HALO_ALIGNMENT : 1;
}

Slab slab_cut(const Program *program, int rank, int rank_count) {
    const Grid *grid = &program->grid;
    int axis = grid_slab_axis(grid);
    int64_t reach = 0;
    if (rank_count > 1)
        stages_visit(program, note_reach, &reach);

    // Slabs are whole units thick, and the last also takes what is left.
    int64_t unit = axis == 0 ? SUM_RUN : 1, units = grid->size[axis] / unit;
    int64_t fewest = divide_up(round_up(reach, halo_unit(axis)) + 1, unit);
    int count = (int)greatest(1, least(rank_count, units / fewest));
    Slab slab = {.axis = axis,
                 .count = count,
                 .idle = rank >= count,
                 .owned = grid_box(grid),
                 .neighbours = {NO_RANK, NO_RANK},
                 .halo_limit = INT64_MAX};
    if (count == 1)
        return slab;

    int64_t each = units / count, extra = units % count, place = slab.idle ? 0 : rank;
    slab.halo_limit = (each * unit - 1) / halo_unit(axis) * halo_unit(axis);
    slab.owned.begin[axis] = (place * each + least(place, extra)) * unit;
    if (place < count - 1)
        slab.owned.end[axis] = slab.owned.begin[axis] + (each + (place < extra)) * unit;
    if (place > 0 || grid->periodic[axis])
        slab.neighbours[0] = (int)((place + count - 1) % count);
    if (place < count - 1 || grid->periodic[axis])
        slab.neighbours[1] = (int)((place + 1) % count);
    return slab;
}

Box slab_held(const Slab *slab, int64_t halo) {
    Box held = slab->owned;
    if (slab->neighbours[0] != NO_RANK)
        held.begin[slab->axis] -= round_up(halo, halo_unit(slab->axis));
    if (slab->neighbours[1] != NO_RANK)
        held.end[slab->axis] += round_up(halo, halo_unit(slab->axis));
    return held;
}
