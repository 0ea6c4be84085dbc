#include "plan/rewrite.h"

#include "model/record.h"

#include <stdlib.h>
#include <string.h>

// Offsets this large come from a user's own arithmetic, and might overflow when added up.
enum { FARTHEST_SHIFT = 1 << 20 };

static size_t room_for(int count) {
    size_t room = 1;
    while (room < (size_t)count)
        room *= 2;
    return room;
}

static void *with_room(Arena *arena, const void *items, int count, int wanted, size_t size) {
    void *copy = arena_new(arena, room_for(wanted), size);
    return count ? memcpy(copy, items, (size_t)count * size) : copy;
}

// The arrays of a copy have room up to the next power of two.
static void *with_one_more(Arena *arena, const void *items, int count, size_t size) {
    return (size_t)count < room_for(count) ? (void *)items
                                           : with_room(arena, items, count, count + 1, size);
}

void rewrite_start(const Program *source, Program *copy) {
    *copy = *source;
    copy->arena = (Arena){0};
    copy->graph = (Graph){0};
    copy->timed_index_count = 0;
    for (NodeId id = 1; id < source->graph.count; id++)
        graph_add(&copy->graph, source->graph.nodes[id]);
    copy->fields = with_room(&copy->arena, source->fields, source->field_count, source->field_count,
                             sizeof(Field));
    copy->views = with_room(&copy->arena, source->views, source->view_count, source->view_count,
                            sizeof(View));
}

int rewrite_add_field(Program *program, Field field) {
    Field *fields =
        with_one_more(&program->arena, program->fields, program->field_count, sizeof field);
    fields[program->field_count] = field;
    program->fields = fields;
    return program->field_count++;
}

int rewrite_add_view(Program *program, View view) {
    for (int i = 0; i < program->view_count; i++)
        if (memcmp(&program->views[i], &view, sizeof view) == 0)
            return i;
    View *views = with_one_more(&program->arena, program->views, program->view_count, sizeof view);
    views[program->view_count] = view;
    program->views = views;
    return program->view_count++;
}

int rewrite_add_plain_view(Program *program, int field, Side wall) {
    View view = {.field = field};
    for (int side = 0; side < 2 * AXES; side++)
        view.sides[side / 2][side % 2] =
            program->grid.periodic[side / 2] ? (Side){.map = MAP_WRAP} : wall;
    return rewrite_add_view(program, view);
}

static NodeId with_integer(Graph *graph, Op op, NodeId operand, int64_t integer) {
    NodeId constant =
        graph_add(graph, (Node){.op = OP_CONSTANT, .type = TYPE_INT, .integer = integer});
    return graph_add(graph, (Node){.op = op, .type = TYPE_INT, .operand = {operand, constant}});
}

NodeId rewrite_index(Program *program, int axis, int offset) {
    Graph *graph = &program->graph;
    NodeId index = graph_add(graph, (Node){.op = OP_INDEX, .type = TYPE_INT, .slot = axis});
    if (offset == 0)
        return index;
    index = with_integer(graph, OP_ADD, index, offset);
    return program->grid.periodic[axis]
               ? with_integer(graph, OP_MOD, index, program->grid.size[axis])
               : index;
}

bool node_is_index(const Program *program, const Node *node, int *axis, int *offset) {
    const Node *nodes = program->graph.nodes, *index = node;
    int64_t period = 0, shift = 0;
    if (index->op == OP_MOD && index->type == TYPE_INT) {
        period = nodes[index->operand[1]].integer;
        index = &nodes[index->operand[0]];
    }
    if (index->op == OP_ADD && nodes[index->operand[1]].op == OP_CONSTANT) {
        shift = nodes[index->operand[1]].integer;
        index = &nodes[index->operand[0]];
    }
    if (index->op != OP_INDEX || llabs(shift) > FARTHEST_SHIFT)
        return false;
    *axis = index->slot;
    *offset = (int)shift;
    return index == node ||
           period == (program->grid.periodic[*axis] ? program->grid.size[*axis] : 0);
}

static void rewrite_map(Program *program, Stage *stage, RootChange *change, void *context) {
    Arena *arena = &program->arena;
    Store *stores = arena_copy(arena, stage->map.stores, (size_t)stage->map.count, sizeof *stores);
    for (int i = 0; i < stage->map.count; i++)
        stores[i].value = change(stores[i].value, context);
    stage->map.stores = stores;
    Routine *forms = arena_new(arena, (size_t)stage->map.form_count, sizeof *forms);
    for (int i = 0; i < stage->map.form_count; i++)
        forms[i] = rewrite_roots(program, stage->map.forms[i], change, context);
    stage->map.forms = forms;
}

ScalarStore *rewrite_scalar_stores(Program *program, const ScalarStore *stores, int count,
                                   RootChange *change, void *context) {
    ScalarStore *own = arena_copy(&program->arena, stores, (size_t)count, sizeof *own);
    for (int i = 0; i < count; i++)
        own[i].value = change(own[i].value, context);
    return own;
}

Routine rewrite_roots(Program *program, Routine routine, RootChange *change, void *context) {
    Arena *arena = &program->arena;
    Stage *stages = arena_copy(arena, routine.stages, (size_t)routine.count, sizeof *stages);
    for (int at = 0; at < routine.count; at++) {
        Stage *stage = &stages[at];
        if (stage->kind == STAGE_REPEAT) {
            stage->repeat.body = rewrite_roots(program, stage->repeat.body, change, context);
        } else if (stage->kind == STAGE_MAP) {
            rewrite_map(program, stage, change, context);
        } else if (stage->kind == STAGE_REDUCE) {
            Reduction *own = arena_copy(arena, stage->reduce.reductions,
                                        (size_t)stage->reduce.count, sizeof *own);
            for (int i = 0; i < stage->reduce.count; i++)
                own[i].value = change(own[i].value, context);
            stage->reduce.reductions = own;
        } else if (stage->kind == STAGE_SCALARS) {
            stage->scalars.stores = rewrite_scalar_stores(program, stage->scalars.stores,
                                                          stage->scalars.count, change, context);
        } else if (stage->kind == STAGE_BREAK) {
            stage->condition = change(stage->condition, context);
        } else if (stage->kind == STAGE_EXTRACT) {
            NodeId *own = arena_new(arena, (size_t)stage->extract.count, sizeof *own);
            for (int i = 0; i < stage->extract.count; i++)
                own[i] = change(stage->extract.values[i], context);
            stage->extract.values = own;
        }
    }
    return (Routine){stages, routine.count};
}

void rewrite_program(Program *program, RootChange *change, void *context) {
    Arena *arena = &program->arena;
    Routine *routines[] = {&program->tables,     &program->start,        &program->step,
                           &program->sample,     &program->frame,        &program->before_dt,
                           &program->plain_step, &program->before_entry, &program->steady};
    for (size_t i = 0; i < COUNT_OF(routines); i++)
        *routines[i] = rewrite_roots(program, *routines[i], change, context);

    Record *records =
        arena_copy(arena, program->records, (size_t)program->record_count, sizeof *records);
    for (int i = 0; i < program->record_count; i++)
        records[i].routine = rewrite_roots(program, records[i].routine, change, context);
    program->records = records;

    Routine *holds = arena_new(arena, (size_t)program->hold_count, sizeof *holds);
    for (int i = 0; i < program->hold_count; i++)
        holds[i] = rewrite_roots(program, program->holds[i], change, context);
    program->holds = holds;

    View *views = (View *)program->views; // the copy's own
    for (int i = 0; i < 2 * AXES * program->view_count; i++) {
        Side *side = &views[i / (2 * AXES)].sides[i / 2 % AXES][i % 2];
        side->alpha = change(side->alpha, context);
        side->beta = change(side->beta, context);
    }

    NodeId *clock = arena_copy(arena, program->clock, (size_t)program->clock_count, sizeof *clock);
    for (int i = 0; i < program->clock_count; i++)
        clock[i] = change(clock[i], context);
    program->clock = clock;
    program->ahead =
        rewrite_scalar_stores(program, program->ahead, program->ahead_count, change, context);
    program->dt = change(program->dt, context);

    Injection *injections = arena_copy(arena, program->injections, (size_t)program->injection_count,
                                       sizeof *injections);
    for (int i = 0; i < program->injection_count; i++)
        injections[i].amount = change(injections[i].amount, context);
    program->injections = injections;

    Sampling *samplings =
        arena_copy(arena, program->samplings, (size_t)program->sampling_count, sizeof *samplings);
    for (Sampling *at = samplings; at < samplings + program->sampling_count; at++) {
        NodeId *values = arena_copy(arena, at->values, (size_t)at->count, sizeof *values);
        for (int i = 0; i < at->count; i++)
            values[i] = change(values[i], context);
        at->values = values;
    }
    program->samplings = samplings;

    Multigrid *multigrids = arena_copy(arena, program->multigrids, (size_t)program->multigrid_count,
                                       sizeof *multigrids);
    for (int i = 0; i < program->multigrid_count; i++)
        for (size_t k = 0; k < COUNT_OF(multigrids->uniform); k++)
            multigrids[i].uniform[k] = change(multigrids[i].uniform[k], context);
    program->multigrids = multigrids;

    Series *series =
        arena_copy(arena, program->series, (size_t)program->series_count, sizeof *series);
    for (int i = 0; i < program->series_count; i++)
        series[i].value = change(series[i].value, context);
    program->series = series;

    Condition *expectations = arena_copy(arena, program->expectations,
                                         (size_t)program->expectation_count, sizeof *expectations);
    for (int i = 0; i < program->expectation_count; i++)
        expectations[i].holds = change(expectations[i].holds, context);
    program->expectations = expectations;
    program->until.holds = change(program->until.holds, context);
}

NodeId rewrite_list_root(NodeId root, void *context) {
    RootList *list = context;
    if (root)
        *APPEND(list->nodes, list->count) = root;
    return root;
}

NodeId rewrite_replace_root(NodeId root, void *context) {
    return ((const NodeId *)context)[root];
}

void rewrite_users(Graph *graph, const NodeId *needed, int count, NodeId *replacements) {
    for (const NodeId *id = needed; id < needed + count; id++) {
        Node node = graph->nodes[*id];
        for (int k = 0; k < MAX_OPERANDS && node.op != OP_FILTER; k++)
            node.operand[k] = replacements[node.operand[k]];
        if (!replacements[*id])
            replacements[*id] = graph_add(graph, node);
    }
}
