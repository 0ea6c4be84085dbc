#include "kernels/cpu/order.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

// Two fmas start in each cycle and take four, so this many sums in flight keep a core busy.
enum { BUSY_SUMS = 8 };

// Of 16 registers, a few are left for weights.
enum { FREE_REGISTERS = 12, MOST_VECTORS = 4 };

// A core overlaps the iterations of a shorter loop by itself.
enum { SHORTEST_INTERLEAVED = 100 };

// An unrolled body of more nodes would take the compiler many seconds.
enum { MOST_NODES = 3200 };

static int compare_items(const void *first, const void *second) {
    const Item *a = first, *b = second;
    int order = traits_compare(a->ready, b->ready, AXES + 2);
    return order ? order : a->copy - b->copy;
}

// The deepest operand that has no rank yet, or NO_NODE.
static NodeId next_operand(const Node *node, const Traits *traits, const int *ranks) {
    NodeId next = NO_NODE;
    for (int i = 0; node->op != OP_FILTER && i < MAX_OPERANDS; i++) {
        NodeId operand = node->operand[i];
        if (operand && !ranks[operand] && (!next || traits[operand].depth > traits[next].depth))
            next = operand;
    }
    return next;
}

// Numbers nodes from 1, each just before its first use, so that few values wait in registers.
static int *rank_nodes(const Graph *graph, const Traits *traits, const NodeId *roots,
                       int root_count) {
    int *ranks = memory_new((size_t)graph->count, sizeof *ranks), ranked = 0;
    NodeId *path = memory_new((size_t)graph->count, sizeof *path);
    for (int i = 0; i < root_count; i++) {
        path[0] = roots[i];
        for (int length = !ranks[roots[i]]; length > 0;) {
            NodeId next = next_operand(&graph->nodes[path[length - 1]], traits, ranks);
            if (next)
                path[length++] = next;
            else
                ranks[path[--length]] = ++ranked;
        }
    }
    free(path);
    return ranks;
}

// Loads of one cell are ready together.
static void mark_shared(const Node *nodes, Order order) {
    for (Item *a = order.items, *end = a + order.count; a < end; a++)
        for (Item *b = a + 1; nodes[a->id].op == OP_LOAD && b < end &&
                              !traits_compare(a->ready + 1, b->ready + 1, AXES);
             b++)
            if (nodes[b->id].op == OP_LOAD && nodes[b->id].slot == nodes[a->id].slot &&
                b->slice != a->slice)
                a->shared = b->shared = true;
}

// Depth first, a long sum is a chain in which each fma waits for the last, and a core cannot look
// far enough ahead to find other work. So this list-schedules the items from the last to the first.
// It keeps their order, but where one would wait, it takes the next that would not.
static void interleave_chains(const Body *body, Order order) {
    int latency = BUSY_SUMS;
    const Graph *graph = &body->program.graph;
    int *users = memory_new((size_t)graph->count, sizeof *users);
    int *ready = memory_new((size_t)graph->count, sizeof *ready);
    for (int i = 0; i < order.count; i++)
        for (int k = 0; k < MAX_OPERANDS; k++)
            users[graph->nodes[order.items[i].id].operand[k]]++;
    for (int last = order.count - 1, now = 0; last >= 0; last--) {
        int chosen = last;
        while (chosen >= 0 &&
               (users[order.items[chosen].id] || ready[order.items[chosen].id] > now))
            chosen--;
        chosen = chosen < 0 ? last : chosen;
        Item item = order.items[chosen];
        memmove(&order.items[chosen], &order.items[chosen + 1],
                (size_t)(last - chosen) * sizeof item);
        order.items[last] = item;
        const Node *node = &graph->nodes[item.id];
        now =
            (int)greatest(now, ready[item.id]) + (node->operand[0] && body->traits[item.id].varies);
        for (int k = 0; k < MAX_OPERANDS; k++) {
            NodeId operand = node->operand[k];
            users[operand]--;
            if (graph->nodes[operand].operand[0] && body->traits[operand].varies)
                ready[operand] = now + latency - 1;
        }
    }
    free(ready);
    free(users);
}

// Moves each guarded item down to the first select that needs one under its guard.
static void gather_guarded(const Body *body, const NodeId *guards, Order order) {
    Item *waiting = memory_new((size_t)order.count, sizeof *waiting);
    int waiting_count = 0, placed = 0;
    for (int i = 0; i < order.count; i++) {
        Item item = order.items[i];
        const Node *node = &body->program.graph.nodes[item.id];
        if (guards[item.id] && body->traits[item.id].varies) {
            item.guard = guards[item.id];
            waiting[waiting_count++] = item;
            continue;
        }
        if (node->op == OP_SELECT && guards[node->operand[1]]) {
            int left = 0;
            for (const Item *at = waiting; at < waiting + waiting_count; at++)
                if (at->guard == node->operand[0] && at->copy == item.copy)
                    order.items[placed++] = *at;
                else
                    waiting[left++] = *at;
            waiting_count = left;
        }
        order.items[placed++] = item;
    }
    free(waiting);
}

// Unrolled slices take each load once, in memory order, and do at once all that it allows. So only
// partial results are live, not a window of cells.
Order order_new(const Body *body, const NodeId *roots, int root_count, Unroll unroll,
                const NodeId *guards) {
    const Graph *graph = &body->program.graph;
    const Traits *traits = body->traits;
    int count, copies = unroll.slices * unroll.vectors;
    NodeId *needed = graph_needed(graph, roots, root_count, false, &count);
    int *ranks = rank_nodes(graph, traits, roots, root_count);
    Order order = {memory_new((size_t)count * (size_t)copies, sizeof(Item)), count * copies};
    for (int i = 0; i < order.count; i++) {
        Item *item = &order.items[i];
        NodeId id = needed[i / copies];
        *item = (Item){{ranks[id]}, id, i % copies, .slice = i % copies / unroll.vectors};
        if (unroll.slices > 1 && traits[id].loads) {
            memcpy(item->ready + 1, traits[id].last, sizeof traits[id].last);
            item->ready[1 + ALONG_SLICES] += item->slice;
            item->ready[1 + AXES] = 1;
        }
    }
    qsort(order.items, (size_t)order.count, sizeof(Item), compare_items);
    if (unroll.slices > 1)
        mark_shared(graph->nodes, order);
    if (guards && copies == 1 && count >= SHORTEST_INTERLEAVED)
        interleave_chains(body, order);
    if (guards)
        gather_guarded(body, guards, order);
    free(ranks);
    free(needed);
    return order;
}

// The most registers in use at once, with one vector in each slice. Loads share one, since a cell
// can be loaded again.
static int count_registers(const Body *body, int slices) {
    const Graph *graph = &body->program.graph;
    Order order = order_new(body, body->roots, body->root_count, (Unroll){slices, 1}, NULL);
    bool *live = memory_new((size_t)graph->count * (size_t)slices, sizeof *live);
    int count = 0, most = 0;
    for (int i = order.count - 1; i >= 0; i--) {
        const Item *item = &order.items[i];
        bool *own = live + (size_t)graph->count * (size_t)item->slice;
        const NodeId *operands = graph->nodes[item->id].operand;
        count -= own[item->id];
        for (int j = 0; j < MAX_OPERANDS; j++)
            if (body->traits[operands[j]].varies && graph->nodes[operands[j]].op != OP_LOAD) {
                count += !own[operands[j]];
                own[operands[j]] = true;
            }
        most = (int)greatest(most, count);
    }
    free(live);
    free(order.items);
    return most + body->store_count;
}

Unroll order_widest_unroll(const Body *body, int slices) {
    const Program *program = &body->program;
    if (!body->store_count)
        return (Unroll){slices, 1};
    int64_t lines = program->grid.size[0] * (int64_t)type_size(program->precision) / LINE_BYTES;
    int64_t room = least(
        least(MOST_VECTORS, BUSY_SUMS / slices),
        least(FREE_REGISTERS / count_registers(body, slices), MOST_NODES / (body->size * slices)));
    // Cells past a row's last whole iteration are slower, and a vector may be as long as a line.
    room = least(room, greatest(2, lines / 2));
    return (Unroll){slices, room >= 4 ? 4 : room >= 2 ? 2 : 1};
}
