// Interval arithmetic along one axis. It shows that a condition keeps its value over a stretch of
// indices, without trying each of them.
#ifndef CUSIM_PLAN_BOUNDS_H
#define CUSIM_PLAN_BOUNDS_H

#include "model/program.h"

typedef struct Bounds Bounds;

// For a condition of one coordinate alone. The graph must not grow while this is in use.
Bounds *bounds_new(const Graph *graph, NodeId condition);
void bounds_free(Bounds *bounds);

// Whether the condition is certain to be `holds` at every index from `begin` to before `end`.
bool bounds_settle(Bounds *bounds, int64_t begin, int64_t end, bool *holds);

#endif
