#include "kernels/cuda/stream/work.h"

#include "kernels/cuda/price.h"
#include "kernels/cuda/stream/batch.h"

#include <math.h>
#include <stdlib.h>

// A larger loop would not stay in the instruction cache. A third copy gains less than the second.
enum { TWICE_INSTRUCTIONS = 1900, UNROLLED_INSTRUCTIONS = 1000 };

// The forms of templates/guess.cuh share their branches, which batch.h counts.
static Price price_in_flow(const Flow *flow, const Node *node) {
    bool is_double = node->type == TYPE_F64;
    if (node->op == FLOW_SCALE)
        return (Price){is_double ? 4.5 : 3.5, 2, .slow_path = is_double ? 12 : 8};
    if (node->op == OP_DIVIDE || node->op == OP_SQRT)
        return is_double ? (Price){17, 10, .slow_path = 7} : (Price){11, 6, .slow_path = 3};
    return price_of(&flow->graph, node);
}

static void count_node(TripWork *work, const Flow *flow, NodeId id, int chunk_cells) {
    const Node *node = &flow->graph.nodes[id];
    int width = flow_width(flow, id);
    if (node->op == FLOW_SHUFFLE) {
        work->instructions += width;
        work->shared_cycles += width;
    } else if (node->op == FLOW_PUBLISH || node->op == FLOW_HALO_ROW) {
        work->instructions += 1.0 / chunk_cells;
        work->shared_cycles += width;
    } else if (node->op == FLOW_RESULT) {
        work->lag = fmax(work->lag, flow->facts[id].lag);
    } else if (node->op < OP_COUNT || node->op == FLOW_SCALE) {
        Price price = price_in_flow(flow, node);
        work->instructions += price.instructions;
        work->code += price.slow_path;
        work->branches += price.branches;
        *(node->type == TYPE_F64 ? &work->doubles : &work->floats) += price.arithmetic;
    }
}

TripWork work_count(const Flow *flow, const StreamJob *job) {
    Batches batches = batches_find(flow);
    TripWork work = {.branches = batches.count,
                     .registers = batches.registers,
                     .halo_rows = flow->halo_row_count};
    batches_free(&batches);
    bool *held = memory_new((size_t)flow->graph.count, sizeof *held);
    for (NodeId id = 1; id < flow->graph.count; id++) {
        const FlowFacts *facts = &flow->facts[id];
        if (!facts->live || !facts->varies || facts->is_slice)
            continue;
        count_node(&work, flow, id, job->chunk_cells);
        work.registers += facts->wait * flow_width(flow, id);
        work.delayed += facts->wait > 1 ? facts->wait * flow_width(flow, id) : 0;
        work.longest_wait = fmax(work.longest_wait, facts->wait);
        // What is the same in every slice is computed once, and kept.
        for (int i = 0; i < MAX_OPERANDS && flow->graph.nodes[id].operand[i]; i++) {
            NodeId operand = flow->graph.nodes[id].operand[i];
            const Node *source = &flow->graph.nodes[operand];
            if (!flow->facts[operand].varies && !held[operand] && source->op != OP_CONSTANT &&
                source->type != TYPE_BOOL)
                work.registers += flow_width(flow, operand);
            held[operand] = true;
        }
    }
    free(held);
    work.code += work.instructions;
    return work;
}

// Unrolling by one more than the longest wait lets registers take turns with no copies.
int work_unroll(const TripWork *work) {
    double size = fmax(1, (work->instructions + work->code) / 2);
    double most = fmax(2 * size <= TWICE_INSTRUCTIONS ? 2 : 1, UNROLLED_INSTRUCTIONS / size);
    return (int)fmin(work->longest_wait + 1, most);
}
