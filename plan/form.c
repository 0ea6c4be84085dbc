#include "plan/form.h"

#include "plan/footprint.h"
#include "plan/rewrite.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int value, field, view;
    int rank;        // the longest chain of kept values that it waits for
    int leader;      // the first of those that share its stage, once all are joined
    Footprint reads; // of it
    NodeId node;
} Kept;

// A value at an offset, as a node of the program.
typedef struct {
    NodeId node;
    int owner; // the last kept value whose work includes it, or -1
} Instance;

typedef struct {
    Program *program;
    const Shifts *shifts;
    int *numbers; // by value: its place in `kept`, or -1
    Kept *kept;
    int kept_count;
    Graph keys; // used as a set, of Shifted
    Instance *instances;
    int instance_count;
    int current; // the kept value being written, or -1
} Builder;

static int leader_of(const Builder *builder, int number) {
    while (builder->kept[number].leader != number)
        number = builder->kept[number].leader;
    return number;
}

static void join(Builder *builder, int a, int b) {
    a = leader_of(builder, a);
    b = leader_of(builder, b);
    if (builder->kept[a].rank == builder->kept[b].rank)
        builder->kept[greatest(a, b)].leader = (int)least(a, b);
}

static NodeId write_at(Builder *builder, Shifted at);

static NodeId write_operation(Builder *builder, Shifted at) {
    const ShiftValue *value = &builder->shifts->values[at.value];
    Node node = value->node;
    if (node.op == OP_INDEX)
        return rewrite_index(builder->program, node.slot, at.offset[node.slot]);
    if (node.op == OP_LOAD)
        memcpy(node.offset, at.offset, sizeof node.offset);
    for (int k = 0; k < MAX_OPERANDS && value->operands[k].value; k++)
        node.operand[k] = write_at(builder, shifts_operand(builder->shifts, at, k));
    return graph_add(&builder->program->graph, node);
}

static NodeId write_at(Builder *builder, Shifted at) {
    const ShiftValue *value = &builder->shifts->values[at.value];
    Node key = {.op = OP_LOAD, .type = value->node.type, .slot = at.value};
    memcpy(key.offset, at.offset, sizeof key.offset);
    if (builder->numbers[at.value] >= 0) {
        Kept *kept = &builder->kept[builder->numbers[at.value]];
        footprint_add(&kept->reads, at.offset);
        key.slot = kept->view;
        return graph_add(&builder->program->graph, key);
    }
    NodeId id = graph_add(&builder->keys, key);
    while (builder->instance_count <= id)
        *APPEND(builder->instances, builder->instance_count) = (Instance){NO_NODE, -1};
    if (!builder->instances[id].node) {
        NodeId node = write_operation(builder, at);
        builder->instances[id].node = node;
    }
    // Kept values that share arithmetic go in one stage, which does it once.
    Instance *instance = &builder->instances[id];
    if (builder->current >= 0 && value->loads && value->node.op != OP_LOAD) {
        if (instance->owner >= 0)
            join(builder, instance->owner, builder->current);
        instance->owner = builder->current;
    }
    return instance->node;
}

static void list_kept(Builder *builder, const bool *kept) {
    const Shifts *shifts = builder->shifts;
    int *ranks = memory_new((size_t)shifts->count, sizeof *ranks);
    for (int id = 0; id < shifts->count; id++) {
        for (int k = 0; k < MAX_OPERANDS; k++) {
            int operand = shifts->values[id].operands[k].value;
            ranks[id] = (int)greatest(ranks[id], ranks[operand] + kept[operand]);
        }
        int number = builder->numbers[id] = kept[id] ? builder->kept_count : -1;
        if (!kept[id])
            continue;
        int field = rewrite_add_field(builder->program, (Field){"kept value", .is_kept = true});
        int view = rewrite_add_plain_view(builder->program, field, (Side){.map = MAP_OPEN});
        *APPEND(builder->kept, builder->kept_count) =
            (Kept){.value = id, .field = field, .view = view, .rank = ranks[id], .leader = number};
    }
    free(ranks);
}

// Stages that cover the same cells might as well share their loads.
static void join_equal_regions(Builder *builder) {
    Kept *kept = builder->kept;
    for (int i = 0; i < builder->kept_count; i++)
        footprint_join(&kept[leader_of(builder, i)].reads, &kept[i].reads);
    for (int i = 0; i < builder->kept_count; i++)
        for (int k = 0; k < i && kept[i].leader == i; k++)
            if (kept[k].leader == k &&
                memcmp(kept[k].reads.low, kept[i].reads.low, sizeof kept->reads.low) == 0 &&
                memcmp(kept[k].reads.high, kept[i].reads.high, sizeof kept->reads.high) == 0)
                join(builder, k, i);
}

static Stage stage_of(const Builder *builder, int leader) {
    Store *stores =
        arena_new(&builder->program->arena, (size_t)builder->kept_count, sizeof *stores);
    int count = 0;
    for (int i = leader; i < builder->kept_count; i++)
        if (leader_of(builder, i) == leader)
            stores[count++] = (Store){builder->kept[i].field, builder->kept[i].node};
    return (Stage){.kind = STAGE_MAP, .map = {stores, .count = count}};
}

Routine form_build(Program *program, const Stage *stage, const Shifts *shifts, const bool *kept) {
    Builder builder = {program, shifts, .numbers = memory_new((size_t)shifts->count, sizeof(int))};
    list_kept(&builder, kept);
    for (Kept *own = builder.kept; own < builder.kept + builder.kept_count; own++) {
        builder.current = (int)(own - builder.kept);
        own->node = write_operation(&builder, (Shifted){.value = own->value});
    }
    builder.current = -1;
    Store *stores =
        arena_copy(&program->arena, stage->map.stores, (size_t)stage->map.count, sizeof *stores);
    for (int i = 0; i < stage->map.count; i++)
        stores[i].value = write_at(&builder, shifts->stores[i]);
    join_equal_regions(&builder);

    Stage *stages = arena_new(&program->arena, (size_t)builder.kept_count + 1, sizeof *stages);
    int count = 0;
    for (int rank = 0; rank < builder.kept_count; rank++)
        for (int i = 0; i < builder.kept_count; i++)
            if (builder.kept[i].rank == rank && builder.kept[i].leader == i)
                stages[count++] = stage_of(&builder, i);
    stages[count++] = (Stage){.kind = STAGE_MAP, .map = {stores, .count = stage->map.count}};
    graph_free(&builder.keys);
    free(builder.instances);
    free(builder.kept);
    free(builder.numbers);
    return (Routine){stages, count};
}
