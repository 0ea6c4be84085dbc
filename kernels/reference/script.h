// The interpreter: evaluates nodes one after another, each over a few neighbouring cells.
#ifndef CUSIM_KERNELS_REFERENCE_SCRIPT_H
#define CUSIM_KERNELS_REFERENCE_SCRIPT_H

#include "kernels/host.h"

// The nodes that some roots need, in order.
typedef struct Script Script;

// `count` cells along x, from `first`.
typedef struct {
    int64_t first[AXES];
    int count;
} Cells;

// `roots` may hold NO_NODE.
Script *script_new(const Program *program, const NodeId *roots, int root_count);
void script_free(Script *script);

// How many values of scratch memory script_run needs for each cell.
size_t script_room(const Script *script);

void script_run(const Script *script, const Host *host, const Launch *launch, Cells cells,
                Value *scratch);

// The values of a root at those cells, after script_run.
const Value *script_result(const Script *script, int root, Cells cells, const Value *scratch);

// The reference keeps every real as a double, which is exact.
static inline double cell_get(const Host *host, const char *row, int64_t i) {
    return host->cell_bytes == sizeof(float) ? ((const float *)row)[i] : ((const double *)row)[i];
}

static inline void cell_set(const Host *host, char *row, int64_t i, double value) {
    if (host->cell_bytes == sizeof(float))
        ((float *)row)[i] = (float)value;
    else
        ((double *)row)[i] = value;
}

static inline double fma_in(Type type, double a, double b, double c) {
    return type == TYPE_F32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
}

#endif
