#include "plan/shifts.h"

#include "base/numbers.h"
#include "plan/rewrite.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Program *program;
    Shifts shifts;
    Graph keys;  // used as a set: of values, and of their shifted operands
    int *by_key; // the value's number
    int key_count;
    int *views; // by field: the view that the stage reads its neighbours through, plus 1
} Finder;

static Shifted intern(Finder *finder, ShiftValue value, const int32_t anchor[AXES]) {
    Node key = value.node;
    for (int i = 0; i < MAX_OPERANDS && value.operands[i].value; i++) {
        Node operand = {.op = OP_COUNT, .slot = value.operands[i].value};
        memcpy(operand.offset, value.operands[i].offset, sizeof operand.offset);
        key.operand[i] = graph_add(&finder->keys, operand);
    }
    NodeId id = graph_add(&finder->keys, key);
    while (finder->key_count <= id)
        *APPEND(finder->by_key, finder->key_count) = 0;
    if (!finder->by_key[id]) {
        finder->by_key[id] = finder->shifts.count;
        *APPEND(finder->shifts.values, finder->shifts.count) = value;
    }
    return (Shifted){finder->by_key[id], {anchor[0], anchor[1], anchor[2]}};
}

static Shifted find_load(Finder *finder, const Node *node) {
    ShiftValue value = {.node = *node, .axes = (1U << AXES) - 1, .loads = true};
    memset(value.node.offset, 0, sizeof value.node.offset);
    // In the cell itself all views agree, and the one that the neighbours use makes the copies
    // equal.
    int outer = finder->views[finder->program->views[node->slot].field];
    if (outer && !node->offset[0] && !node->offset[1] && !node->offset[2])
        value.node.slot = outer - 1;
    return intern(finder, value, node->offset);
}

// Sets what a value loads, as offsets from the stage's cell, and gives its anchor.
static void find_anchor(const Shifts *shifts, ShiftValue *value, int32_t anchor[AXES]) {
    for (const Shifted *at = value->operands; at < value->operands + MAX_OPERANDS; at++) {
        const ShiftValue *operand = &shifts->values[at->value];
        for (int axis = 0; axis < AXES; axis++)
            if ((operand->axes & ~value->axes) >> axis & 1)
                anchor[axis] = at->offset[axis];
        for (int axis = 0; operand->loads && axis < AXES; axis++) {
            int low = at->offset[axis] + operand->low[axis];
            int high = at->offset[axis] + operand->high[axis];
            value->low[axis] = value->loads ? (int)least(value->low[axis], low) : low;
            value->high[axis] = value->loads ? (int)greatest(value->high[axis], high) : high;
        }
        value->axes |= operand->axes;
        value->loads |= operand->loads;
        value->depth = (int)greatest(value->depth, operand->depth + 1);
    }
    for (int axis = 0; value->loads && axis < AXES; axis++) {
        anchor[axis] = value->low[axis] + (value->high[axis] - value->low[axis]) / 2;
        value->low[axis] -= anchor[axis];
        value->high[axis] -= anchor[axis];
    }
}

static Shifted find_node(Finder *finder, const Node *node, const Shifted *known) {
    int32_t anchor[AXES] = {0};
    int axis, offset;
    if (node->op == OP_LOAD)
        return find_load(finder, node);
    if (node_is_index(finder->program, node, &axis, &offset)) {
        anchor[axis] = offset;
        Node index = {.op = OP_INDEX, .type = TYPE_INT, .slot = axis};
        return intern(finder, (ShiftValue){.node = index, .axes = 1U << axis}, anchor);
    }
    ShiftValue value = {.node = *node};
    for (int i = 0; i < MAX_OPERANDS; i++) {
        value.operands[i] = known[node->operand[i]];
        value.node.operand[i] = NO_NODE;
    }
    find_anchor(&finder->shifts, &value, anchor);
    for (int i = 0; i < MAX_OPERANDS; i++)
        for (axis = 0; axis < AXES; axis++)
            if (finder->shifts.values[value.operands[i].value].axes >> axis & 1)
                value.operands[i].offset[axis] -= anchor[axis];
    return intern(finder, value, anchor);
}

Shifts shifts_find(const Program *program, const Stage *stage) {
    const Node *nodes = program->graph.nodes;
    Finder finder = {program, .views = memory_new((size_t)program->field_count, sizeof(int))};
    *APPEND(finder.shifts.values, finder.shifts.count) = (ShiftValue){0};
    NodeId *roots = memory_new((size_t)stage->map.count, sizeof *roots);
    for (int i = 0; i < stage->map.count; i++)
        roots[i] = stage->map.stores[i].value;
    int count;
    NodeId *needed = graph_needed(&program->graph, roots, stage->map.count, false, &count);
    for (int i = 0; i < count; i++) {
        const Node *node = &nodes[needed[i]];
        if (node->op == OP_LOAD && (node->offset[0] || node->offset[1] || node->offset[2]))
            finder.views[program->views[node->slot].field] = node->slot + 1;
    }
    Shifted *known = memory_new((size_t)program->graph.count, sizeof *known);
    for (int i = 0; i < count; i++)
        known[needed[i]] = find_node(&finder, &nodes[needed[i]], known);
    finder.shifts.stores = memory_new((size_t)stage->map.count, sizeof(Shifted));
    for (int i = 0; i < stage->map.count; i++)
        finder.shifts.stores[i] = known[roots[i]];
    free(known);
    free(needed);
    free(roots);
    free(finder.views);
    free(finder.by_key);
    graph_free(&finder.keys);
    return finder.shifts;
}

void shifts_free(Shifts *shifts) {
    free(shifts->values);
    free(shifts->stores);
}

Shifted shifts_operand(const Shifts *shifts, Shifted at, int operand) {
    Shifted moved = shifts->values[at.value].operands[operand];
    for (int axis = 0; axis < AXES; axis++)
        if (shifts->values[moved.value].axes >> axis & 1)
            moved.offset[axis] += at.offset[axis];
    return moved;
}
