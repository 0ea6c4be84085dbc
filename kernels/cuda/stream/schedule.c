// Chooses the lags of a flow: a retiming for the fewest registers (Leiserson and Saxe, 1991).
//
// Every node starts at the first slice where its operands exist, which turns a sum of neighbours
// into partial sums. Then, while it saves registers, the best set of nodes moves one slice later.
// Moving a node saves a register of its own, and costs one for each operand of which it is the
// last user. The best set is a closure of greatest weight, found as a minimum cut.
#include "kernels/cuda/stream/flow.h"

#include <limits.h>
#include <stdlib.h>

// Vertex 2 * id stands for moving the nodes that `id` leads, and 2 * id + 1 for keeping its value
// longer. An arc says that one forces the other. Arcs come in pairs, forward and back.
typedef struct {
    int target, next, room;
} Arc;

typedef struct {
    int first_arc; // -1 for none
    int surplus;   // registers saved, or spent if negative, that are not yet set against others
    int visit;     // the search that last came here
    int arrived_by;
    bool moves;
} Vertex;

typedef struct {
    Vertex *vertices;
    Arc *arcs;
    int arc_count, search;
    int *queue;
} Network;

static bool waits_in_registers(const Flow *flow, NodeId user, int operand) {
    const Node *node = &flow->graph.nodes[user];
    const FlowFacts *source = &flow->facts[node->operand[operand]];
    return flow->facts[user].live && source->varies && !source->is_slice &&
           node->op != FLOW_HALO_ROW;
}

static void mark_live(Flow *flow) {
    for (NodeId id = flow->graph.count - 1; id > 0; id--) {
        const Node *node = &flow->graph.nodes[id];
        flow->facts[id].live |= node->op == FLOW_RESULT;
        for (int i = 0; flow->facts[id].live && i < MAX_OPERANDS && node->operand[i]; i++)
            flow->facts[node->operand[i]].live = true;
    }
}

// Gives every node its leader's lag, and finds how long each value waits.
static void settle(Flow *flow, const int *lags) {
    for (NodeId id = 1; id < flow->graph.count; id++) {
        flow->facts[id].lag = lags[flow->facts[id].leader] +
                              flow->halo_row_lag * (flow->graph.nodes[id].op == FLOW_HALO_ROW);
        flow->facts[id].wait = 0;
        for (int i = 0; i < MAX_OPERANDS; i++) {
            FlowFacts *source = &flow->facts[flow->graph.nodes[id].operand[i]];
            if (waits_in_registers(flow, id, i) && flow_wait(flow, id, i) > source->wait)
                source->wait = flow_wait(flow, id, i);
        }
    }
}

// One pass is enough: all that set a leader's lag come before any node that uses one of them.
static void start_early(const Flow *flow, int *lags) {
    for (NodeId id = 1; id < flow->graph.count; id++)
        for (int i = 0; i < MAX_OPERANDS; i++) {
            if (!waits_in_registers(flow, id, i))
                continue;
            const Node *node = &flow->graph.nodes[id];
            int ready =
                lags[flow->facts[node->operand[i]].leader] + node->offset[i] +
                flow->halo_row_lag * (flow->graph.nodes[node->operand[i]].op == FLOW_HALO_ROW);
            if (ready > lags[flow->facts[id].leader])
                lags[flow->facts[id].leader] = ready;
        }
}

static void add_arc(Network *network, int from, int to) {
    Vertex *vertices = network->vertices;
    network->arcs[network->arc_count] = (Arc){to, vertices[from].first_arc, INT_MAX / 2};
    vertices[from].first_arc = network->arc_count++;
    network->arcs[network->arc_count] = (Arc){from, vertices[to].first_arc, 0};
    vertices[to].first_arc = network->arc_count++;
}

static void build_network(Network *network, const Flow *flow) {
    network->arc_count = network->search = 0;
    for (int at = 0; at < 2 * flow->graph.count; at++)
        network->vertices[at] = (Vertex){.first_arc = -1};
    for (NodeId id = 1; id < flow->graph.count; id++)
        for (int i = 0; i < MAX_OPERANDS; i++) {
            if (!waits_in_registers(flow, id, i))
                continue;
            NodeId source = flow->graph.nodes[id].operand[i];
            int user_moves = 2 * flow->facts[id].leader, kept = 2 * source + 1;
            int source_moves = 2 * flow->facts[source].leader, wait = flow_wait(flow, id, i);
            if (network->vertices[kept].surplus == 0) {
                network->vertices[kept].surplus = -flow_width(flow, source);
                network->vertices[source_moves].surplus += flow_width(flow, source);
            }
            if (wait == 0)
                add_arc(network, source_moves, user_moves);
            if (wait == flow->facts[source].wait)
                add_arc(network, user_moves, kept);
        }
}

// Sets one saved register against a cost that it forces. If it forces none that is still open,
// all that it forces is worth moving.
static void offset_saving(Network *network, int start) {
    Vertex *vertices = network->vertices;
    int count = 0;
    network->queue[count++] = start;
    vertices[start].visit = ++network->search;
    for (int next = 0; next < count; next++) {
        int at = network->queue[next];
        if (vertices[at].surplus < 0) {
            vertices[at].surplus++;
            vertices[start].surplus--;
            for (; at != start; at = network->arcs[vertices[at].arrived_by ^ 1].target) {
                network->arcs[vertices[at].arrived_by].room--;
                network->arcs[vertices[at].arrived_by ^ 1].room++;
            }
            return;
        }
        for (int arc = vertices[at].first_arc; arc >= 0; arc = network->arcs[arc].next) {
            Vertex *target = &vertices[network->arcs[arc].target];
            if (network->arcs[arc].room == 0 || target->moves || target->visit == network->search)
                continue;
            target->visit = network->search;
            target->arrived_by = arc;
            network->queue[count++] = network->arcs[arc].target;
        }
    }
    for (int i = 0; i < count; i++)
        vertices[network->queue[i]].moves = true;
}

static bool move_best_set(Network *network, const Flow *flow, int *lags) {
    build_network(network, flow);
    for (int at = 0; at < 2 * flow->graph.count; at += 2)
        while (network->vertices[at].surplus > 0 && !network->vertices[at].moves)
            offset_saving(network, at);
    bool moved = false;
    for (NodeId id = 1; id < flow->graph.count; id++) {
        lags[id] += network->vertices[2 * id].moves;
        moved |= network->vertices[2 * id].moves;
    }
    return moved;
}

void flow_schedule(Flow *flow) {
    size_t count = (size_t)flow->graph.count;
    int *lags = memory_new(count, sizeof *lags);
    Network network = {.vertices = memory_new(2 * count, sizeof(Vertex)),
                       .arcs = memory_new(4 * MAX_OPERANDS * count, sizeof(Arc)),
                       .queue = memory_new(2 * count, sizeof(int))};
    mark_live(flow);
    start_early(flow, lags);
    do
        settle(flow, lags);
    while (move_best_set(&network, flow, lags));
    free(network.queue);
    free(network.arcs);
    free(network.vertices);
    free(lags);
}
