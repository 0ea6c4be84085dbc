#include "kernels/cuda/stream/batch.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { BATCH_REGISTERS = 32 };

// Those that a node's operands take until its branch; 0 if it has none. The compiler moves what is
// the same in every slice out of the march.
static int held_registers(const Flow *flow, NodeId id) {
    Op op = flow->graph.nodes[id].op;
    if (!flow->facts[id].live || !flow->facts[id].varies)
        return 0;
    return flow_width(flow, id) * (op == OP_DIVIDE ? 2 : op == OP_SQRT || op == FLOW_SCALE);
}

// Deals the nodes of one rank, in [begin, end), to as few batches as hold them, evenly.
static void deal(Batches *batches, const Flow *flow, const int *ranks, int rank, NodeId begin,
                 NodeId end) {
    int total = 0, held = 0;
    for (NodeId id = begin; id < end; id++)
        total += ranks[id] == rank ? held_registers(flow, id) : 0;
    int64_t share = divide_up(total, greatest(1, divide_up(total, BATCH_REGISTERS)));
    NodeId last = NO_NODE;
    for (NodeId id = end - 1; id >= begin; id--) {
        if (ranks[id] != rank || !held_registers(flow, id))
            continue;
        if (last && held < share) {
            batches->next[last] = id;
            batches->first[id] = batches->first[last];
        } else {
            batches->first[id] = id;
            batches->count++;
            held = 0;
        }
        held += held_registers(flow, id);
        batches->registers = (int)greatest(batches->registers, held);
        last = id;
    }
}

Batches batches_find(const Flow *flow) {
    size_t count = (size_t)flow->graph.count;
    Batches batches = {.first = memory_new(count, sizeof(NodeId)),
                       .next = memory_new(count, sizeof(NodeId))};
    // The most such operations of its own stage and trip that lead to a node, one after another.
    int *ranks = memory_new(count, sizeof *ranks);
    for (int stage = 0; stage < flow->stage_end_count; stage++) {
        NodeId begin = stage ? flow->stage_ends[stage - 1] : 1, end = flow->stage_ends[stage];
        int highest = 0;
        for (NodeId id = begin; id < end; id++) {
            const Node *node = &flow->graph.nodes[id];
            for (int i = 0; i < MAX_OPERANDS; i++)
                if (node->operand[i] >= begin && flow_wait(flow, id, i) == 0)
                    ranks[id] = (int)greatest(ranks[id], ranks[node->operand[i]]);
            ranks[id] += held_registers(flow, id) > 0;
            highest = (int)greatest(highest, ranks[id]);
        }
        for (int rank = 1; rank <= highest; rank++)
            deal(&batches, flow, ranks, rank, begin, end);
    }
    free(ranks);
    return batches;
}

void batches_free(Batches *batches) {
    free(batches->first);
    free(batches->next);
}
