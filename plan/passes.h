// The planner's passes over a program. They decide where and when values are computed, and never
// change a bit of them.
#ifndef CUSIM_PLAN_PASSES_H
#define CUSIM_PLAN_PASSES_H

#include "plan/tables.h"

typedef struct {
    bool compiles;     // kernels are generated. If not, no pass runs
    Weigh *weigh;      // NULL for no tables
    bool deep;         // a pass over memory may make several steps
    bool fuses;        // stages may share a kernel, which can take more buffers
    bool whole_fields; // none is packed
} PassOptions;

// `planned` shares memory with the source, which must outlive it. It has the source's fields, and
// maybe more after them.
void passes_run(const Program *source, const PassOptions *options, Program *planned);

#endif
