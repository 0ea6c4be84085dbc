#include "model/lower/lookups.h"

#include <math.h>

static int find_slot(Lowering *lowering, int number, Type real, int64_t count) {
    Entries *array = &lowering->expressions.arrays[number];
    int *known = &array->lookups[real == TYPE_F32];
    if (*known)
        return *known - 1;
    Lookup lookup = {.count = count, .values = array->values, .is_array = true};
    if (real == TYPE_F32) {
        float *singles = arena_new(&lowering->program->arena, (size_t)count, sizeof *singles);
        for (int64_t i = 0; i < count; i++)
            singles[i] = (float)array->values[i];
        lookup.singles = singles;
    }
    *APPEND(lowering->lookups, lowering->program->lookup_count) = lookup;
    *known = lowering->program->lookup_count;
    return *known - 1;
}

static NodeId both(Typed *typed, NodeId a, NodeId b) {
    return typed_binary(typed, OP_AND, TYPE_F64, a, b);
}

// Whether a whole index is in range. A test that its bounds settle is left out.
static NodeId is_inside(Typed *typed, Type real, NodeId index, int64_t extent) {
    Range range = typed->ranges[index];
    NodeId inside = typed_number(typed, 1);
    if (!range.whole || range.low < 0)
        inside = typed_binary(typed, OP_LESS_EQUAL, real, typed_number(typed, 0), index);
    if (range.whole && range.high < (double)extent)
        return inside;
    return both(typed, inside,
                typed_binary(typed, OP_LESS, real, index, typed_number(typed, (double)extent)));
}

NodeId lookups_node(Lowering *lowering, const Node *entry, const NodeId indices[MAX_OPERANDS],
                    Type real, bool in_clock) {
    int array = entry->slot;
    Typed *typed = &lowering->typed;
    const Entries *entries = &lowering->expressions.arrays[array];
    int count = 1;
    while (count < MAX_OPERANDS && indices[count])
        count++;
    int64_t total = entries_extent(entries, 1, 0);
    Type counting = total <= 1 << 24 ? real : TYPE_F64; // holds every entry's number
    NodeId number = NO_NODE, inside = typed_number(typed, 1);
    for (int i = 0; i < count; i++) {
        int64_t extent = entries_extent(entries, count, i);
        Type own = typed_node(typed, indices[i]).type;
        NodeId index =
            type_is_real(own) ? typed_unary(typed, OP_ROUND, own, indices[i]) : indices[i];
        inside = both(typed, inside, is_inside(typed, counting, index, extent));
        unsigned uses = expression_facts(&lowering->expressions, entry->operand[i]).uses;
        if ((uses & (USES_TIME | USES_CELL | USES_SCALAR)) == USES_TIME &&
            typed->graph == &lowering->program->graph)
            *APPEND(lowering->timed_indices, lowering->program->timed_index_count) =
                (TimedIndex){entries->name, index, extent, in_clock, lowering->reader};
        if (number)
            number = typed_binary(typed, OP_MULTIPLY, counting, number,
                                  typed_number(typed, (double)extent));
        number = number ? typed_binary(typed, OP_ADD, counting, number, index) : index;
    }
    if (typed->ranges[number].whole)
        number = typed_as(typed, number, TYPE_INT);
    else // a real that is out of range, or NaN, has no int
        number = typed_apply(typed, OP_SELECT, counting, inside, typed_as(typed, number, counting),
                             typed_number(typed, 0));
    NodeId value = typed_add(typed, (Node){.op = OP_LOOKUP,
                                           .type = real,
                                           .operand = {number},
                                           .slot = find_slot(lowering, array, real, total),
                                           .integer = total});
    return typed_apply(typed, OP_SELECT, real, inside, value, typed_number(typed, NAN));
}
