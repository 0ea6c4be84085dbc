// Sources and receivers touch few cells, so no kernel of a whole grid knows of them. A small kernel
// computes the *cones* of dependence around them once more, from the inputs of a pass. It
// overwrites the cells that the sources reach, and samples the time levels that the pass never
// stores.
//
// The cones are cut into tiles, which are data. This file finds what their code depends on: the
// stages, and the size of the *windows* in which a tile keeps its cells.
#ifndef CUSIM_KERNELS_CONES_CONES_H
#define CUSIM_KERNELS_CONES_CONES_H

#include "base/text.h"
#include "kernels/cones/templates/cone_work.h"
#include "plan/sweep.h"

// What suits a back end.
typedef struct {
    int source_tiles[AXES][AXES], point_tiles[AXES][AXES]; // [dimensions - 1][axis], in cells
    int overrun;        // how far its loops may run past the end of a row
    double slowness;    // of a cell in a tile, over one in a fused pass
    double least_cells; // a pass over fewer takes no less time
} ConeTraits;

typedef struct {
    Stage stage;      // with its injections
    Footprint margin; // where it runs, around the cells that its iteration must give
} ConeStage;

typedef struct {
    const Program *program;
    const ConeStage *stages;
    int stage_count;
    SweepCounter counter;
    int depth;       // the most iterations
    Footprint reach; // of one
    bool injects;
    Footprint spread; // of a cell that the last iteration gives, to the sources that it sees

    const int *samplings;
    int sampling_count;

    // By field of the program: whether an iteration needs its value from before, and its window, or
    // -1. The windows of the fields come first, then second ones, and then those of the injections.
    const bool *is_input;
    const int *windows, *second_windows;
    const int *injection_windows; // by injection, or -1
    const int *fields;            // by window
    int field_count, first_injection, window_count;

    int64_t source_tile[AXES], point_tile[AXES], window[AXES];
} Cones;

// Past this many bytes in the windows of a tile, there is no kernel.
enum { MOST_WINDOW_BYTES = 256 << 20 };

// Whether the sampling is taken inside passes that make several steps.
static inline bool cones_can_sample(const Sampling *sampling) {
    return sampling->every > 0 && !sampling->reduces && !sampling->reads_time;
}

// The cones of up to `depth` iterations of a sweep. All lies in the arena.
Cones cones_of_sweep(const Program *program, const ConeTraits *traits, const Sweep *sweep,
                     int depth, Arena *arena);

// Those of no iterations, which only take an entry. `traits` may be NULL.
Cones cones_of_sampling(const Program *program, const ConeTraits *traits, int sampling,
                        Arena *arena);

static inline bool cones_are_needed(const Cones *cones) {
    return cones->injects || cones->sampling_count > 0;
}

// Of all the windows of a tile.
double cones_bytes(const Cones *cones);

void cones_describe(const Cones *cones, Text *line);

// Lists the inputs by window, and then the outputs, given those by field.
void cones_list_buffers(const Cones *cones, void *const *in, void *const *out, void **buffers);

// How far a sampling reads from the home of a point, either way.
int cones_sampling_reach(const Program *program, const Sampling *sampling, int axis);

// Sets the fields that a sampling reads, in an array by field.
void cones_mark_sampled(const Program *program, const Sampling *sampling, bool *fields);

#endif
