// A neighbour is often read by several sums, such as a first and a second derivative. Evaluating
// one result after another would hold it until the last of them. So once a neighbour is loaded, its
// other users go next, and any operation that frees a value runs as soon as it can.
#include "kernels/cuda/ring/order.h"

#include "base/numbers.h"
#include "model/ops.h"
#include "plan/guards.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 4 }; // divisions and square roots under one branch

// Entries are numbered by their place among the needed nodes.
typedef struct {
    Placed own;
    int operands[MAX_OPERANDS], operand_count; // the deepest first
    int *users, user_count;
    int waiting_users;     // that are not placed yet
    int depth, rank;       // the longest chain of operands; of divisions and roots
    int batch, next;       // the first and the next of its batch, or -1
    const int32_t *offset; // of the one neighbouring cell whose values it is made of, or NULL
    bool is_placed, is_load, is_neighbour;
} Entry;

typedef struct {
    Entry *entries;
    int count;
    int *ready, ready_count; // that may have become worth placing
    int *loaded, loaded_count;
    Order order;
    int live;
} Scheduler;

static int find_entry(const NodeId *needed, int count, NodeId id) {
    int low = 0, high = count - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        *(needed[middle] < id ? &low : &high) = middle + (needed[middle] < id);
    }
    return low;
}

static const int32_t *common_offset(const Entry *entries, const Entry *entry) {
    const int32_t *common = NULL;
    for (int i = 0; i < entry->operand_count; i++) {
        const Entry *operand = &entries[entry->operands[i]];
        if (operand->own.is_uniform)
            continue;
        if (!operand->offset ||
            (common && memcmp(common, operand->offset, AXES * sizeof *common) != 0))
            return NULL;
        common = operand->offset;
    }
    return common;
}

static void link_entry(Scheduler *scheduler, const Node *node, const NodeId *needed, int number) {
    Entry *entries = scheduler->entries, *entry = &entries[number];
    entry->is_load = node->op == OP_LOAD;
    entry->is_neighbour = entry->is_load && (node->offset[0] || node->offset[1] || node->offset[2]);
    entry->own.is_uniform = !entry->is_load && node->op != OP_INDEX;
    for (int i = 0; i < MAX_OPERANDS && node->operand[i]; i++) {
        int operand = find_entry(needed, number, node->operand[i]), at = entry->operand_count++;
        for (; at > 0 && entries[entry->operands[at - 1]].depth < entries[operand].depth; at--)
            entry->operands[at] = entry->operands[at - 1];
        entry->operands[at] = operand;
        *APPEND(entries[operand].users, entries[operand].user_count) = number;
        entries[operand].waiting_users++;
        entry->depth = (int)greatest(entry->depth, entries[operand].depth + 1);
        entry->rank = (int)greatest(entry->rank, entries[operand].rank);
        entry->own.is_uniform &= entries[operand].own.is_uniform;
    }
    entry->offset = entry->is_neighbour ? node->offset : common_offset(entries, entry);
    if (entry->own.is_uniform)
        entry->own.guard = NO_NODE;
    entry->batch = entry->next = -1;
    if (!order_is_guessed(node) || entry->own.is_uniform)
        return;
    // Those of one rank do not need each other.
    entry->rank++;
    entry->batch = number;
    for (int other = number - 1; other >= 0 && !entry->own.guard; other--) {
        if (entries[other].batch < 0 || entries[other].rank != entry->rank ||
            entries[other].own.guard)
            continue;
        int size = 0;
        for (int member = entries[other].batch; member >= 0; member = entries[member].next)
            size++;
        if (size < BATCH) {
            entry->batch = entries[other].batch;
            entries[other].next = number;
        }
        break;
    }
}

static int missing_operand(const Scheduler *scheduler, int number) {
    const Entry *entries = scheduler->entries;
    int first = entries[number].batch < 0 ? number : entries[number].batch;
    for (int member = first; member >= 0; member = entries[member].next)
        for (int i = 0; i < entries[member].operand_count; i++)
            if (!entries[entries[member].operands[i]].is_placed)
                return entries[member].operands[i];
    return -1;
}

static void place_one(Scheduler *scheduler, int number) {
    Entry *entries = scheduler->entries, *entry = &entries[number];
    entry->is_placed = true;
    entry->own.joins_next = entry->next >= 0;
    scheduler->order.items[scheduler->order.count++] = entry->own;
    if (entry->own.is_uniform)
        return;
    for (int i = 0; i < entry->operand_count; i++) {
        Entry *operand = &entries[entry->operands[i]];
        scheduler->live -= --operand->waiting_users == 0 && !operand->own.is_uniform;
    }
    scheduler->order.live = (int)greatest(scheduler->order.live, ++scheduler->live);
    for (int i = entry->user_count - 1; i >= 0; i--)
        *APPEND(scheduler->ready, scheduler->ready_count) = entry->users[i];
    if (entry->is_neighbour)
        *APPEND(scheduler->loaded, scheduler->loaded_count) = number;
}

static void place(Scheduler *scheduler, int number) {
    const Entry *entries = scheduler->entries;
    int first = entries[number].batch < 0 ? number : entries[number].batch;
    for (int member = first; member >= 0; member = entries[member].next)
        place_one(scheduler, member);
}

static bool frees_a_value(const Scheduler *scheduler, const Entry *entry) {
    for (int i = 0; i < entry->operand_count; i++) {
        const Entry *operand = &scheduler->entries[entry->operands[i]];
        if (!operand->own.is_uniform && (operand->waiting_users == 1 || operand->is_neighbour))
            return true;
    }
    return false;
}

static void place_what_frees(Scheduler *scheduler) {
    while (scheduler->ready_count > 0) {
        int number = scheduler->ready[--scheduler->ready_count];
        const Entry *entry = &scheduler->entries[number];
        if (!entry->is_placed && !entry->own.guard && missing_operand(scheduler, number) < 0 &&
            frees_a_value(scheduler, entry))
            place(scheduler, number);
    }
}

// A user of the last neighbour that is still held, or -1.
static int waiting_user(Scheduler *scheduler) {
    for (; scheduler->loaded_count > 0; scheduler->loaded_count--) {
        const Entry *load = &scheduler->entries[scheduler->loaded[scheduler->loaded_count - 1]];
        for (int i = 0; i < load->user_count; i++) {
            const Entry *user = &scheduler->entries[load->users[i]];
            if (!user->is_placed && !user->own.guard)
                return load->users[i];
        }
    }
    return -1;
}

// Something unguarded that the guarded work of a node still lacks, or -1.
static int missing_before_branch(const Scheduler *scheduler, int number, bool *seen) {
    const Entry *entry = &scheduler->entries[number];
    if (entry->is_placed || seen[number])
        return -1;
    if (!entry->own.guard)
        return number;
    seen[number] = true;
    int missing = -1;
    for (int i = 0; i < entry->operand_count && missing < 0; i++)
        missing = missing_before_branch(scheduler, entry->operands[i], seen);
    return missing;
}

static void place_branch(Scheduler *scheduler, int number) {
    for (int operand; (operand = missing_operand(scheduler, number)) >= 0;)
        place_branch(scheduler, operand);
    place(scheduler, number);
}

// Places the first thing that a node lacks. Guarded work is placed in one piece, after its guard.
static void advance(Scheduler *scheduler, const NodeId *needed, int number) {
    for (int missing = number; missing >= 0;) {
        number = missing;
        NodeId guard = scheduler->entries[number].own.guard;
        if (!guard) {
            missing = missing_operand(scheduler, number);
            continue;
        }
        bool *seen = memory_new((size_t)scheduler->count, sizeof *seen);
        missing =
            missing_before_branch(scheduler, find_entry(needed, scheduler->count, guard), seen);
        missing = missing >= 0 ? missing : missing_before_branch(scheduler, number, seen);
        free(seen);
    }
    place_branch(scheduler, number);
}

void order_count_work(const Graph *graph, const Placed *item, double *instructions,
                      double *doubles) {
    // Most warps skip a guarded branch.
    static const double guarded_share = 0.3;
    const Node *node = &graph->nodes[item->node];
    if (item->is_uniform || node->op == OP_LOAD)
        return;
    double cost = op_cost(node->op, node->type) * (item->guard ? guarded_share : 1);
    *instructions += cost;
    *doubles += node->type == TYPE_F64 ? (cost > 2 ? cost / 2 : cost) : 0;
}

static void count_work(const Graph *graph, Order *order) {
    for (const Placed *item = order->items; item < order->items + order->count; item++) {
        const Node *node = &graph->nodes[item->node];
        order_count_work(graph, item, &order->instructions, &order->doubles);
        order->has_slow_paths |=
            !item->is_uniform && (order_is_guessed(node) || op_is_transcendental(node->op));
    }
}

Order order_find(const Program *program, const NodeId *roots, int root_count, Arena *arena) {
    Scheduler scheduler = {0};
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &scheduler.count);
    NodeId *guards = guards_find(program, roots, root_count);
    Entry *entries = scheduler.entries = memory_new((size_t)scheduler.count, sizeof *entries);
    scheduler.order.items = arena_new(arena, (size_t)scheduler.count, sizeof(Placed));
    for (int i = 0; i < scheduler.count; i++) {
        entries[i].own = (Placed){.node = needed[i], .guard = guards[needed[i]]};
        link_entry(&scheduler, &program->graph.nodes[needed[i]], needed, i);
        if (entries[i].own.is_uniform)
            place(&scheduler, i);
    }
    // Sums share a value that is worked out in a neighbour as they share a load.
    for (int i = 0; i < scheduler.count; i++)
        entries[i].is_neighbour |= entries[i].offset && entries[i].user_count > 1;
    for (int i = 0; i < root_count; i++)
        entries[find_entry(needed, scheduler.count, roots[i])].waiting_users++;
    for (int i = 0; i < root_count; i++)
        for (int root = find_entry(needed, scheduler.count, roots[i]); !entries[root].is_placed;) {
            int user = waiting_user(&scheduler);
            advance(&scheduler, needed, user >= 0 ? user : root);
            place_what_frees(&scheduler);
        }
    count_work(&program->graph, &scheduler.order);
    for (int i = 0; i < scheduler.count; i++)
        free(entries[i].users);
    free(scheduler.loaded);
    free(scheduler.ready);
    free(entries);
    free(guards);
    free(needed);
    return scheduler.order;
}
