#include "kernels/engine/cone_jobs.h"

#include "kernels/cones/tiles.h"

#include <math.h>
#include <stdlib.h>

// The entries of one pass must fit a ring on the device.
static const double most_entry_bytes = 0x1p28;

Status cone_job_new(const Backend *backend, Device *device, const Cones *cones, Arena *arena,
                    ConeJob **job, Error *error) {
    if (backend->cone_traits && cones_bytes(cones) > MOST_WINDOW_BYTES)
        return error_set(error, STATUS_INPUT,
                         "%s reads too far: its neighbourhood is past the limit of %d MiB. Store "
                         "%s in a field first",
                         cones->injects ? "a statement with inject" : "a definition at points",
                         MOST_WINDOW_BYTES >> 20, cones->injects ? "the wide part" : "it");
    *job = arena_new(arena, 1, sizeof **job);
    (*job)->cones = *cones;
    (*job)->kernel = backend->plan_cones(device, &(*job)->cones);
    (*job)->lists = arena_new(arena, (size_t)cones->sampling_count + 1, sizeof(ConeList));
    for (int i = 0; i < cones->sampling_count; i++)
        (*job)->lists[i].sampling = cones->samplings[i];
    return STATUS_OK;
}

Footprint *cone_job_sampled(const Cones *cones) {
    const Program *program = cones->program;
    Footprint *reads = memory_new((size_t)program->field_count, sizeof *reads);
    for (int i = 0; i < cones->sampling_count; i++) {
        const Sampling *sampling = &program->samplings[cones->samplings[i]];
        bool *sampled = memory_new((size_t)program->field_count, sizeof *sampled);
        cones_mark_sampled(program, sampling, sampled);
        Footprint each = {.read = true};
        for (int axis = 0; axis < AXES; axis++) {
            each.high[axis] = cones_sampling_reach(program, sampling, axis);
            each.low[axis] = -each.high[axis];
        }
        for (int field = 0; field < program->field_count; field++)
            if (sampled[field])
                footprint_join(&reads[field], &each);
        free(sampled);
    }
    return reads;
}

static bool fits(const Cones *cones, const int64_t halos[AXES]) {
    const Program *program = cones->program;
    bool fits = cones_bytes(cones) <= MOST_WINDOW_BYTES;
    for (int i = 0; i < cones->sampling_count; i++) {
        const Sampling *sampling = &program->samplings[cones->samplings[i]];
        fits &= (double)program->points[sampling->set].count * sampling->count * sizeof(double) *
                    (double)divide_up(cones->depth, sampling->every) <=
                most_entry_bytes;
        for (int axis = 0; axis < AXES; axis++)
            fits &= cones_sampling_reach(program, sampling, axis) +
                        (int64_t)(cones->depth - 1) * footprint_reach(&cones->reach, axis) <=
                    halos[axis];
    }
    return fits;
}

int cone_job_deepest(const Backend *backend, const Program *program, const Sweep *sweep, int limit,
                     const int64_t halos[AXES]) {
    int low = 0, high = limit;
    for (int depth = limit; program->point_set_count > 0 && low < high;
         depth = (low + high + 1) / 2) {
        Arena arena = {0};
        Cones cones = cones_of_sweep(program, backend->cone_traits, sweep, depth, &arena);
        if (!cones_are_needed(&cones) || fits(&cones, halos))
            low = depth;
        else
            high = depth - 1;
        arena_free(&arena);
    }
    return high;
}

double cone_job_share(const Backend *backend, const Program *program, const Sweep *sweep,
                      int depth) {
    if (program->point_set_count == 0 || depth == 1)
        return 0;
    const ConeTraits *traits = backend->cone_traits;
    Arena arena = {0};
    Cones cones = cones_of_sweep(program, traits, sweep, depth, &arena);
    Box grid = grid_box(&program->grid);
    double cells = fmax((double)box_cells(&grid), traits->least_cells) * depth;
    double share = cones_are_needed(&cones) ? traits->slowness * tiles_work(&cones) / cells : 0;
    arena_free(&arena);
    return share < 0.125 ? 0 : ldexp(1, ilogb(share));
}
