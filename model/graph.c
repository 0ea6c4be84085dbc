#include "model/graph.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

_Static_assert(sizeof(Node) == 56, "nodes are compared by their bytes");

// A node's bytes with its padding cleared, so that equal nodes have equal bytes.
static void pack(const Node *node, unsigned char bytes[sizeof(Node)]) {
    size_t used = offsetof(Node, offset) + sizeof node->offset;
    memcpy(bytes, node, sizeof *node);
    memset(bytes + used, 0, offsetof(Node, integer) - used);
}

// A bucket keeps its node's hash, so that a search seldom has to fetch a node that differs.
struct Bucket {
    uint32_t hash;
    NodeId id;
};

// The bucket that holds a node with these bytes, or the empty one where it belongs. With NULL for
// the bytes, the node is known to be new.
static Bucket *find_bucket(const Graph *graph, uint32_t hash, const unsigned char *wanted) {
    unsigned char held[sizeof(Node)];
    for (size_t at = hash;; at++) {
        Bucket *bucket = &graph->buckets[at & (graph->bucket_count - 1)];
        if (bucket->id == NO_NODE)
            return bucket;
        if (!wanted || bucket->hash != hash)
            continue;
        pack(&graph->nodes[bucket->id], held);
        if (memcmp(wanted, held, sizeof held) == 0)
            return bucket;
    }
}

static void grow_buckets(Graph *graph) {
    Bucket *old = graph->buckets;
    size_t old_count = graph->bucket_count;
    graph->bucket_count = old_count ? 2 * old_count : 256;
    graph->buckets = memory_new(graph->bucket_count, sizeof *graph->buckets);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].id != NO_NODE)
            *find_bucket(graph, old[i].hash, NULL) = old[i];
    free(old);
}

NodeId graph_add(Graph *graph, Node node) {
    if (graph->count == 0)
        *APPEND(graph->nodes, graph->count) = (Node){0};
    if (2 * (size_t)graph->count >= graph->bucket_count)
        grow_buckets(graph);
    unsigned char bytes[sizeof(Node)];
    pack(&node, bytes);
    uint32_t hash = (uint32_t)XXH3_64bits(bytes, sizeof bytes);
    Bucket *bucket = find_bucket(graph, hash, bytes);
    if (bucket->id == NO_NODE) {
        *bucket = (Bucket){hash, graph->count};
        *APPEND(graph->nodes, graph->count) = node;
    }
    return bucket->id;
}

void graph_free(Graph *graph) {
    free(graph->nodes);
    free(graph->buckets);
    *graph = (Graph){0};
}

// Yields the largest node first. It keeps the cost of a walk in step with the nodes that the walk
// visits, however large the graph.
typedef struct {
    NodeId *ids;
    int count, capacity;
} Heap;

static void heap_push(Heap *heap, NodeId id) {
    if (id == NO_NODE)
        return;
    if (heap->count == heap->capacity) {
        heap->capacity = 2 * heap->capacity + 64;
        heap->ids = memory_resize(heap->ids, (size_t)heap->capacity, sizeof *heap->ids);
    }
    int at = heap->count++;
    for (; at > 0 && heap->ids[(at - 1) / 2] < id; at = (at - 1) / 2)
        heap->ids[at] = heap->ids[(at - 1) / 2];
    heap->ids[at] = id;
}

static NodeId heap_pop(Heap *heap) {
    NodeId top = heap->ids[0], last = heap->ids[--heap->count];
    int at = 0;
    for (int child = 1; child < heap->count; child = 2 * at + 1) {
        if (child + 1 < heap->count && heap->ids[child + 1] > heap->ids[child])
            child++;
        if (heap->ids[child] <= last)
            break;
        heap->ids[at] = heap->ids[child];
        at = child;
    }
    heap->ids[at] = last;
    return top;
}

NodeId *graph_needed(const Graph *graph, const NodeId *roots, int root_count, bool into_filters,
                     int *count) {
    Heap heap = {0};
    for (int i = 0; i < root_count; i++)
        heap_push(&heap, roots[i]);
    NodeId *descending = NULL;
    int found = 0;
    while (heap.count > 0) {
        NodeId id = heap_pop(&heap);
        if (found > 0 && descending[found - 1] == id)
            continue;
        *APPEND(descending, found) = id;
        const Node *node = &graph->nodes[id];
        if (node->op != OP_FILTER || into_filters)
            for (int i = 0; i < MAX_OPERANDS; i++)
                heap_push(&heap, node->operand[i]);
    }
    NodeId *ascending = memory_new((size_t)found, sizeof *ascending);
    for (int i = 0; i < found; i++)
        ascending[i] = descending[found - 1 - i];
    free(descending);
    free(heap.ids);
    *count = found;
    return ascending;
}
