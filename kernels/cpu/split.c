#include "kernels/cpu/split.h"

#include "kernels/cpu/order.h"

#include <stdlib.h>

enum { LONGEST_WHOLE = 2000, PART_NODES = 1000 };

// A draw of noise is one node, but to the compiler it is as long as this many.
enum { DRAW_NODES = 250 };

// Parts are made from the last to the first, so that each knows what the later ones take from it.
// Arrays are by node of the whole body.
typedef struct {
    const Body *whole;
    int *parts;     // the first that needs it
    int *ports;     // that carries it, or 0
    int own_ports;  // the loop's
    int carried[2]; // floats and doubles so far
    NodeId *copies; // in the part being made
} Splitter;

static int64_t length_of(const Node *node) {
    return body_node_draws(node) ? DRAW_NODES : 1;
}

bool split_is_needed(const Body *body) {
    return body->size + (int64_t)body->draws * (DRAW_NODES - 1) > LONGEST_WHOLE;
}

// Other values are loaded or computed again by each part that needs them.
static bool can_carry(const Body *whole, NodeId id) {
    const Node *node = &whole->program.graph.nodes[id];
    return whole->traits[id].varies && node->op != OP_LOAD && type_is_real(node->type);
}

// Returns how many parts there are. `last_reads` is by input, and gets the last part to load it.
static int assign_parts(Splitter *splitter, int *last_reads) {
    const Body *whole = splitter->whole;
    const Node *nodes = whole->program.graph.nodes;
    Order order = order_new(whole, whole->roots, whole->root_count, (Unroll){1, 1}, NULL);
    int64_t length = 0, before = 0;
    for (int i = 0; i < order.count; i++)
        length += length_of(&nodes[order.items[i].id]);
    int count = (int)divide_up(length, PART_NODES);
    for (int i = 0; i < order.count; before += length_of(&nodes[order.items[i++].id]))
        splitter->parts[order.items[i].id] = (int)(before * count / length);
    free(order.items);
    int *last_uses = memory_new((size_t)whole->program.graph.count, sizeof *last_uses);
    for (int i = 0; i < whole->store_count; i++)
        last_uses[whole->stores[i].value] = count - 1;
    for (NodeId id = whole->program.graph.count - 1; id > 0; id--) {
        int last = can_carry(whole, id) ? splitter->parts[id] : last_uses[id];
        for (int k = 0; k < MAX_OPERANDS; k++)
            last_uses[nodes[id].operand[k]] = (int)greatest(last_uses[nodes[id].operand[k]], last);
        if (nodes[id].op == OP_LOAD)
            last_reads[nodes[id].slot] = (int)greatest(last_reads[nodes[id].slot], last);
    }
    free(last_uses);
    return count;
}

// Lists the stores of one part, as nodes of the whole body.
static void add_stores(const Splitter *splitter, const int *store_parts, int part, Body *body) {
    const Body *whole = splitter->whole;
    for (int i = 0; i < whole->store_count; i++)
        if (store_parts[i] == part)
            *APPEND(body->stores, body->store_count) = whole->stores[i];
    for (NodeId id = 1; id < whole->program.graph.count; id++)
        if (splitter->ports[id] && splitter->parts[id] == part)
            *APPEND(body->stores, body->store_count) =
                (BodyStore){splitter->ports[id], id, NO_NODE};
}

enum { WANTED = 1, WANTED_BY_FILTER = 2 }; // a filter's operand is computed at other cells

static void copy_nodes(Splitter *splitter, int part, Body *body) {
    const Graph *graph = &splitter->whole->program.graph;
    char *wanted = memory_new((size_t)graph->count, 1);
    bool *arrives = memory_new((size_t)graph->count, sizeof *arrives);
    for (const BodyStore *store = body->stores; store < body->stores + body->store_count; store++)
        wanted[store->value] = wanted[store->condition] = WANTED;
    for (NodeId id = graph->count - 1; id > 0; id--) {
        const Node *node = &graph->nodes[id];
        arrives[id] =
            wanted[id] == WANTED && splitter->parts[id] < part && can_carry(splitter->whole, id);
        for (int k = 0; wanted[id] && !arrives[id] && k < MAX_OPERANDS; k++)
            wanted[node->operand[k]] |= node->op == OP_FILTER ? WANTED_BY_FILTER : wanted[id];
    }
    for (NodeId id = 1; id < graph->count; id++) {
        Node node = graph->nodes[id];
        for (int k = 0; k < MAX_OPERANDS; k++)
            node.operand[k] = splitter->copies[node.operand[k]];
        bool is_double = node.type == TYPE_F64;
        if (arrives[id] && !splitter->ports[id])
            splitter->ports[id] =
                splitter->own_ports + 2 * splitter->carried[is_double]++ + is_double;
        if (arrives[id])
            node = (Node){.op = OP_LOAD, .type = node.type, .slot = splitter->ports[id]};
        if (wanted[id])
            splitter->copies[id] = graph_add(&body->program.graph, node);
    }
    for (BodyStore *store = body->stores; store < body->stores + body->store_count; store++)
        *store = (BodyStore){store->port, splitter->copies[store->value],
                             splitter->copies[store->condition]};
    free(arrives);
    free(wanted);
}

// A field may be updated in place, so it is stored only after its last load.
static int *place_stores(const Splitter *splitter, const Loop *loop, const int *last_reads,
                         int count) {
    const Body *whole = splitter->whole;
    int *parts = memory_new((size_t)whole->store_count, sizeof *parts);
    for (int i = 0; i < whole->store_count; i++) {
        NodeId value = whole->stores[i].value;
        int field = loop_output_field(loop, whole->stores[i].port - loop->input_count);
        parts[i] = can_carry(whole, value) ? splitter->parts[value] : count - 1;
        for (int input = 0; input < loop->input_count; input++)
            if (whole->program.views[loop->inputs[input].view].field == field)
                parts[i] = (int)greatest(parts[i], last_reads[input]);
    }
    return parts;
}

Parts split_body(const Loop *loop, const Body *whole) {
    size_t nodes = (size_t)whole->program.graph.count;
    int own_ports = loop->input_count + loop->output_count;
    Splitter splitter = {whole, memory_new(nodes, sizeof(int)), memory_new(nodes, sizeof(int)),
                         own_ports, .copies = memory_new(nodes, sizeof(NodeId))};
    int *last_reads = memory_new((size_t)loop->input_count, sizeof *last_reads);
    int count = assign_parts(&splitter, last_reads);
    // What a filter's operand shares with the rest can make a part load a field at any time.
    for (int input = 0; loop->has_filter && input < loop->input_count; input++)
        last_reads[input] = count - 1;
    int *store_parts = place_stores(&splitter, loop, last_reads, count);
    Body *bodies = memory_new((size_t)count, sizeof *bodies);
    for (int part = count - 1; part >= 0; part--) {
        bodies[part] = body_start(&whole->program);
        add_stores(&splitter, store_parts, part, &bodies[part]);
        copy_nodes(&splitter, part, &bodies[part]);
        body_finish(&bodies[part]);
    }
    free(store_parts);
    free(last_reads);
    free(splitter.copies);
    free(splitter.ports);
    free(splitter.parts);
    return (Parts){bodies, count, 2 * (int)greatest(splitter.carried[0], splitter.carried[1])};
}
