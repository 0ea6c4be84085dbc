#include "plan/ahead.h"

#include "plan/rewrite.h"

#include <stdlib.h>

// Each stage may add columns to the clock.
enum { MOST_SCALAR_STAGES = 64 };

// What becomes of a node.
typedef struct {
    NodeId on_host; // the same value from the leaves of the clock, or NO_NODE
    bool follows;   // it reads a scalar that is worked out ahead
    bool is_wanted; // by what stays on the device
} Finding;

typedef struct {
    Program *program;
    bool *is_known;  // by scalar: no field bears on it
    NodeId *current; // by scalar: its value by now, if it is worked out ahead
    Finding *findings;
    NodeId *replacements;
    NodeId *clock;
    int clock_count;
} Search;

static void forget_stored(Search *search, Routine routine, bool is_inner) {
    for (const Stage *stage = routine.stages; stage < routine.stages + routine.count; stage++) {
        if (stage->kind == STAGE_REPEAT)
            forget_stored(search, stage->repeat.body, true);
        for (int i = 0; is_inner && stage->kind == STAGE_SCALARS && i < stage->scalars.count; i++)
            search->is_known[stage->scalars.stores[i].scalar] = false;
    }
}

// For a value that belongs to no one place in the step.
static void forget_read(Search *search, NodeId value) {
    const Graph *graph = &search->program->graph;
    int count;
    NodeId *needed = graph_needed(graph, &value, 1, false, &count);
    for (const NodeId *id = needed; id < needed + count; id++)
        if (graph->nodes[*id].op == OP_SCALAR)
            search->is_known[graph->nodes[*id].slot] = false;
    free(needed);
}

static bool reads_unknown(const Search *search, NodeId value) {
    const Graph *graph = &search->program->graph;
    int count;
    NodeId *needed = graph_needed(graph, &value, 1, false, &count);
    bool found = false;
    for (const NodeId *id = needed; id < needed + count; id++)
        found |= graph->nodes[*id].op == OP_SCALAR && !search->is_known[graph->nodes[*id].slot];
    free(needed);
    return found;
}

static bool forget_dependent(Search *search) {
    Routine step = search->program->step;
    bool forgot = false;
    for (const Stage *stage = step.stages; stage < step.stages + step.count; stage++)
        for (int i = 0; stage->kind == STAGE_SCALARS && i < stage->scalars.count; i++) {
            const ScalarStore *store = &stage->scalars.stores[i];
            if (search->is_known[store->scalar] && reads_unknown(search, store->value)) {
                search->is_known[store->scalar] = false;
                forgot = true;
            }
        }
    return forgot;
}

static NodeId scalar_node(Program *program, int scalar) {
    return graph_add(&program->graph, (Node){.op = OP_SCALAR, .type = TYPE_F64, .slot = scalar});
}

// Sets `current` to the values as a step begins, and returns whether there are any.
static bool choose_scalars(Search *search) {
    Program *program = search->program;
    for (int i = 0; i < SLOTS_PER_SCALAR * program->user_scalar_count; i++)
        search->is_known[TIME_SCALARS + i] = true;
    forget_stored(search, program->step, false);
    for (int i = 0; i < program->injection_count; i++)
        forget_read(search, program->injections[i].amount);
    while (forget_dependent(search))
        continue;
    bool found = false;
    Routine step = program->step;
    for (const Stage *stage = step.stages; stage < step.stages + step.count; stage++)
        for (int i = 0; stage->kind == STAGE_SCALARS && i < stage->scalars.count; i++) {
            int scalar = stage->scalars.stores[i].scalar;
            search->current[scalar] =
                search->is_known[scalar] ? scalar_node(program, scalar) : NO_NODE;
            found |= search->is_known[scalar];
        }
    return found;
}

static Finding find(Search *search, NodeId id) {
    Program *program = search->program;
    Node node = program->graph.nodes[id];
    if (node.op == OP_SCALAR && search->current[node.slot])
        return (Finding){search->current[node.slot], .follows = true};
    if (node.op == OP_CLOCK)
        return (Finding){.on_host = program->clock[node.slot]};
    if (!node.operand[0]) {
        bool is_known = node.op == OP_CONSTANT || node.op == OP_STEP ||
                        (node.op == OP_SCALAR && search->is_known[node.slot]);
        return (Finding){.on_host = is_known ? id : NO_NODE};
    }
    Finding own = {0};
    bool is_known = node.op != OP_FILTER;
    for (int k = 0; k < MAX_OPERANDS && node.operand[k]; k++) {
        const Finding *operand = &search->findings[node.operand[k]];
        own.follows |= operand->follows;
        node.operand[k] = operand->on_host;
        is_known &= operand->on_host != NO_NODE;
    }
    own.on_host = is_known ? graph_add(&program->graph, node) : NO_NODE;
    return own;
}

static bool becomes_column(const Search *search, NodeId id) {
    return search->findings[id].follows && search->findings[id].on_host &&
           search->program->graph.nodes[id].type == TYPE_F64;
}

static NodeId column_of(Search *search, NodeId function) {
    int column = 0;
    while (column < search->clock_count && search->clock[column] != function)
        column++;
    if (column == search->clock_count)
        *APPEND(search->clock, search->clock_count) = function;
    return graph_add(&search->program->graph,
                     (Node){.op = OP_CLOCK, .type = TYPE_F64, .slot = column});
}

// Fills in the findings of all that the roots need, and the replacements of the first `kept`.
static void replace(Search *search, const NodeId *roots, int root_count, int kept) {
    Graph *graph = &search->program->graph;
    int count;
    NodeId *needed = graph_needed(graph, roots, root_count, true, &count);
    for (int i = 0; i < count; i++)
        search->findings[needed[i]] = find(search, needed[i]);
    for (int i = 0; i < kept; i++)
        search->findings[roots[i]].is_wanted = true;
    for (int i = count - 1; i >= 0; i--)
        for (int k = 0; k < MAX_OPERANDS; k++)
            search->findings[graph->nodes[needed[i]].operand[k]].is_wanted |=
                search->findings[needed[i]].is_wanted && !becomes_column(search, needed[i]);
    for (const NodeId *id = needed; id < needed + count; id++) {
        if (!search->findings[*id].is_wanted)
            continue;
        Node node = graph->nodes[*id];
        for (int k = 0; k < MAX_OPERANDS; k++)
            node.operand[k] = search->replacements[node.operand[k]];
        search->replacements[*id] = becomes_column(search, *id)
                                        ? column_of(search, search->findings[*id].on_host)
                                        : graph_add(graph, node);
    }
    free(needed);
}

// What runs between steps sees the scalars as a step begins. The start sets them itself.
static void replace_between_steps(Search *search) {
    Program *program = search->program;
    const Program whole = *program;
    program->start = program->step = (Routine){0};
    program->clock_count = 0;
    RootList roots = {0};
    rewrite_program(program, rewrite_list_root, &roots);
    program->clock = whole.clock;
    replace(search, roots.nodes, roots.count, roots.count);
    rewrite_program(program, rewrite_replace_root, search->replacements);
    free(roots.nodes);
    program->start = whole.start;
    program->step = whole.step;
    program->clock = whole.clock;
    program->clock_count = whole.clock_count;
}

// Leaves only the stores that stay on the device.
static Stage replace_in_scalars(Search *search, Stage stage) {
    const ScalarStore *all = stage.scalars.stores;
    int count = stage.scalars.count, kept = 0;
    ScalarStore *stores = arena_new(&search->program->arena, (size_t)count, sizeof *stores);
    NodeId *roots = memory_new((size_t)count, sizeof *roots);
    for (int i = 0, last = count; i < count; i++) {
        int at = search->current[all[i].scalar] ? --last : kept++;
        stores[at] = all[i];
        roots[at] = all[i].value;
    }
    replace(search, roots, count, kept);
    for (int i = 0; i < count; i++)
        if (i < kept)
            stores[i].value = search->replacements[roots[i]];
        else
            search->current[stores[i].scalar] = search->findings[roots[i]].on_host;
    free(roots);
    return (Stage){.kind = STAGE_SCALARS, .scalars = {stores, kept}};
}

static Stage replace_in_stage(Search *search, const Stage *stage) {
    if (stage->kind == STAGE_SCALARS)
        return replace_in_scalars(search, *stage);
    RootList roots = {0};
    Routine alone = rewrite_roots(search->program, (Routine){stage, 1}, rewrite_list_root, &roots);
    replace(search, roots.nodes, roots.count, roots.count);
    free(roots.nodes);
    return *rewrite_roots(search->program, alone, rewrite_replace_root, search->replacements)
                .stages;
}

static void hand_over(Search *search) {
    Program *program = search->program;
    Arena *arena = &program->arena;
    for (int i = 0; i < program->clock_count; i++)
        *APPEND(search->clock, search->clock_count) = program->clock[i];
    replace_between_steps(search);
    Stage *stages = arena_new(arena, (size_t)program->step.count, sizeof *stages);
    int count = 0;
    for (int i = 0; i < program->step.count; i++) {
        stages[count] = replace_in_stage(search, &program->step.stages[i]);
        count += stages[count].kind != STAGE_SCALARS || stages[count].scalars.count > 0;
    }
    program->step = (Routine){stages, count};
    program->clock = arena_copy(arena, search->clock, (size_t)search->clock_count, sizeof(NodeId));
    program->clock_count = search->clock_count;
    ScalarStore *ahead = arena_new(arena, (size_t)program->scalar_count, sizeof *ahead);
    for (int scalar = 0; scalar < program->scalar_count; scalar++)
        if (search->current[scalar])
            ahead[program->ahead_count++] = (ScalarStore){scalar, search->current[scalar]};
    program->ahead = ahead;
}

void ahead_find(Program *program) {
    int scalar_stages = 0;
    for (int i = 0; i < program->step.count; i++)
        scalar_stages += program->step.stages[i].kind == STAGE_SCALARS;
    if (scalar_stages == 0 || scalar_stages > MOST_SCALAR_STAGES)
        return;
    Arena arena = {0};
    size_t scalars = (size_t)program->scalar_count, nodes = (size_t)program->graph.count;
    Search search = {program, arena_new(&arena, scalars, sizeof(bool)),
                     arena_new(&arena, scalars, sizeof(NodeId)),
                     .findings = arena_new(&arena, nodes, sizeof(Finding)),
                     .replacements = arena_new(&arena, nodes, sizeof(NodeId))};
    if (choose_scalars(&search))
        hand_over(&search);
    free(search.clock);
    arena_free(&arena);
}
