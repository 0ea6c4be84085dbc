// Costly functions of position alone, such as the shape of a source, become fields that are filled
// once. A table holds exactly the value that each step would compute, so no bit changes.
#ifndef CUSIM_KERNELS_ENGINE_TABLES_H
#define CUSIM_KERNELS_ENGINE_TABLES_H

#include "kernels/backend.h"

typedef struct {
    // The source, with steps that load its last `count` fields. Only the graph and the arena are
    // its own, so the source must outlive it.
    Program program;
    Routine fill;
    int count;
} Tables;

// Leaves `tables` zeroed if nothing is worth one. The caller frees tables->program.
void tables_make(const Program *source, const Backend *backend, bool fused, Tables *tables);

#endif
