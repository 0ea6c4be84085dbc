// What the plan knows of kernels/cones/: their kernels, their halos and their price.
#ifndef CUSIM_KERNELS_ENGINE_CONE_JOBS_H
#define CUSIM_KERNELS_ENGINE_CONE_JOBS_H

#include "kernels/backend.h"

typedef struct ConeJob {
    Cones cones;
    Kernel *kernel;
    bool may_precede;       // its pass may write in place
    const Footprint *halos; // of one that has no pass, as Task.halos
    struct ConeJob *next;

    // Set as the run goes. The lists are those of the samplings, and then that of the sources.
    ConeList *lists;
    void *axes, *results; // on the device
    bool reads_halos;
} ConeJob;

// All lies in the arena. It fails if the windows are past their limit.
MUST_CHECK Status cone_job_new(const Backend *backend, Device *device, const Cones *cones,
                               Arena *arena, ConeJob **job, Error *error);

// What some cones sample of each field, before any iteration, in a malloc'd array.
Footprint *cone_job_sampled(const Cones *cones);

// The most iterations, up to `limit`, whose cones fit their windows and halos of these depths. It
// is 0 if none do.
int cone_job_deepest(const Backend *backend, const Program *program, const Sweep *sweep, int limit,
                     const int64_t halos[AXES]);

// About what the cones add to a pass of some depth, as a share of its time, beyond what single
// steps would need too. It is a power of two, or 0 for a little, so that moving points seldom
// changes it.
double cone_job_share(const Backend *backend, const Program *program, const Sweep *sweep,
                      int depth);

#endif
