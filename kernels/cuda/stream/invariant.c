#include "kernels/cuda/stream/invariant.h"

#include "kernels/cuda/price.h"
#include "plan/dependence.h"

#include <stdlib.h>

static const double least_kept_cost = 4; // instructions in each cell and slice

static Dependence depend(const StreamJob *job, const Node *node, const Dependence *known) {
    Dependence own = dependence_of(node, known);
    // The compiler moves the rest out of the march, and a patch's cells share what x leaves alone.
    if (node->operand[0] && job->axis >= 0 && own.axes >> job->axis & 1)
        own.cost += price_of(&job->program->graph, node).instructions /
                    (own.axes & 1 ? 1 : job->chunk_cells);
    return own;
}

Invariant *invariant_find(const StreamJob *job, const NodeId *needed, int count) {
    const Graph *graph = &job->program->graph;
    Dependence *known = memory_new((size_t)graph->count, sizeof *known);
    Invariant *kinds = memory_new((size_t)graph->count, sizeof *kinds);
    for (int i = 0; i < count; i++)
        known[needed[i]] = depend(job, &graph->nodes[needed[i]], known);
    for (int i = count - 1; i >= 0; i--) {
        NodeId id = needed[i];
        if (!known[id].changes && known[id].cost >= least_kept_cost)
            kinds[id] = INVARIANT_KEPT;
        for (int k = 0; kinds[id] && k < MAX_OPERANDS; k++)
            kinds[graph->nodes[id].operand[k]] = INVARIANT_PART;
    }
    free(known);
    return kinds;
}
