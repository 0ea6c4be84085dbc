#include "plan/tables.h"

#include "plan/dependence.h"
#include "plan/footprint.h"
#include "plan/guards.h"
#include "plan/ranges.h"
#include "plan/rewrite.h"
#include "plan/stage.h"

#include <stdlib.h>

// Each takes a buffer. This many serve the six faces of a cell.
enum { MOST_TABLES = 6 };

typedef struct {
    bool pays;     // as a table
    bool wanted;   // by a store, or by a node that steps still compute
    bool in_forms; // the last stage of some form needs it too
    double share;  // of the grid, for a guard; 0 until it is known
} Finding;

static void list_stores(const Stage *stage, RootList *roots) {
    for (int i = 0; i < stage->map.count; i++)
        rewrite_list_root(stage->map.stores[i].value, roots);
}

static const Stage *last_stage(const Routine *form) {
    return &form->stages[form->count - 1];
}

static void list_roots(Routine routine, RootList *roots, RootList *form_roots) {
    for (const Stage *stage = routine.stages; stage < routine.stages + routine.count; stage++) {
        if (stage->kind == STAGE_REPEAT)
            list_roots(stage->repeat.body, roots, form_roots);
        if (stage->kind != STAGE_MAP)
            continue;
        list_stores(stage, roots);
        for (int form = 0; form < stage->map.form_count; form++)
            list_stores(last_stage(&stage->map.forms[form]), form_roots);
    }
}

// What lies under a guard is computed only where that holds.
static void find_paying(const Program *program, Weigh *weigh, bool fused, const RootList *roots,
                        const NodeId *needed, int count, Finding *findings) {
    Dependence *known = memory_new((size_t)program->graph.count + 1, sizeof *known);
    NodeId *guards = guards_find(program, roots->nodes, roots->count);
    for (const NodeId *id = needed; id < needed + count; id++) {
        const Node *node = &program->graph.nodes[*id];
        Dependence *own = &known[*id];
        *own = dependence_of(node, known);
        own->cost += node->operand[0] ? weigh(program, node, own->axes, fused) : 0;
        if (own->changes || own->cost < 1)
            continue;
        // The deep passes of a 1D or 2D grid have no branches.
        NodeId guard = fused && program->grid.dimensions < 3 ? NO_NODE : guards[*id];
        if (guard && findings[guard].share == 0)
            findings[guard].share = range_share(program, guard);
        findings[*id].pays = !guard || own->cost * findings[guard].share >= 1;
    }
    free(guards);
    free(known);
}

static void mark_forms(const Graph *graph, const RootList *form_roots, Finding *findings) {
    int count;
    NodeId *needed = graph_needed(graph, form_roots->nodes, form_roots->count, false, &count);
    for (int i = 0; i < count; i++)
        findings[needed[i]].in_forms = true;
    free(needed);
}

// A store of a whole table passes its buffer on, and that of a packed field has another shape.
static void spare_packed(const Program *program, const Stage *stage, void *context) {
    Finding *findings = context;
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
        if (field_is_packed(program, stage->map.stores[i].field))
            findings[stage->map.stores[i].value].pays = false;
}

// Takes the largest expressions that a field can hold exactly, first those that serve forms too.
// `needed` ascends.
static int choose(const Program *program, const NodeId *needed, int count, Finding *findings,
                  NodeId chosen[MOST_TABLES]) {
    NodeId *candidates = NULL;
    int candidate_count = 0, chosen_count = 0;
    for (int i = count - 1; i >= 0; i--) {
        const Node *node = &program->graph.nodes[needed[i]];
        const Finding *finding = &findings[needed[i]];
        if (!finding->wanted || node->op == OP_FILTER)
            continue;
        if (finding->pays && (node->type == program->precision || node->type == TYPE_BOOL))
            *APPEND(candidates, candidate_count) = needed[i];
        else
            for (int k = 0; k < MAX_OPERANDS; k++)
                findings[node->operand[k]].wanted = true;
    }
    for (int in_forms = 1; in_forms >= 0; in_forms--)
        for (int i = 0; i < candidate_count && chosen_count < MOST_TABLES; i++)
            if (findings[candidates[i]].in_forms == in_forms)
                chosen[chosen_count++] = candidates[i];
    free(candidates);
    return chosen_count;
}

static void add_tables(Program *program, const NodeId *chosen, int count, NodeId *replacements) {
    static const char *const names[MOST_TABLES] = {"table 1", "table 2", "table 3",
                                                   "table 4", "table 5", "table 6"};
    Graph *graph = &program->graph;
    Type real = program->precision;
    Stage *stages = arena_new(&program->arena, (size_t)count, sizeof *stages);
    Store *stores = arena_new(&program->arena, (size_t)count, sizeof *stores);
    NodeId zero = graph_add(graph, (Node){.op = OP_CONSTANT, .type = real});
    for (int i = 0; i < count; i++) {
        int field = rewrite_add_field(program, (Field){names[i], .is_table = true});
        int view = rewrite_add_plain_view(program, field, (Side){.beta = zero});
        NodeId value = chosen[i];
        NodeId load = graph_add(graph, (Node){.op = OP_LOAD, .type = real, .slot = view});
        if (graph->nodes[value].type == TYPE_BOOL) {
            value = graph_add(graph, (Node){.op = OP_CAST, .type = real, .operand = {value}});
            load = graph_add(
                graph, (Node){.op = OP_NOT_EQUAL, .type = TYPE_BOOL, .operand = {load, zero}});
        }
        replacements[chosen[i]] = load;
        stores[i] = (Store){field, value};
        stages[i] = (Stage){.kind = STAGE_MAP, .map = {&stores[i], .count = 1}};
    }
    program->tables = (Routine){stages, count};
}

typedef struct {
    Program *program;
    const NodeId *chosen; // by table
    NodeId *replacements; // by node
} Replacer;

static void replace_stores(Program *program, Stage *stage, const NodeId *replacements) {
    Store *stores =
        arena_copy(&program->arena, stage->map.stores, (size_t)stage->map.count, sizeof *stores);
    for (int i = 0; i < stage->map.count; i++)
        stores[i].value = replacements[stores[i].value];
    stage->map.stores = stores;
}

// The last stage takes only the tables that the whole stage does, since those decide its halos.
// The stages before it also run outside the grid, where there is no table.
static Routine replace_in_form(const Replacer *replacer, Routine form, const Footprint *reads) {
    Program *program = replacer->program;
    NodeId *replacements = memory_new((size_t)program->graph.count + 1, sizeof *replacements);
    for (int i = 0; i < program->tables.count; i++)
        if (reads[program->tables.stages[i].map.stores->field].read)
            replacements[replacer->chosen[i]] = replacer->replacements[replacer->chosen[i]];
    RootList roots = {0};
    list_stores(last_stage(&form), &roots);
    int count;
    NodeId *needed = graph_needed(&program->graph, roots.nodes, roots.count, false, &count);
    rewrite_users(&program->graph, needed, count, replacements);
    Stage *stages = arena_copy(&program->arena, form.stages, (size_t)form.count, sizeof *stages);
    replace_stores(program, &stages[form.count - 1], replacements);
    free(needed);
    free(roots.nodes);
    free(replacements);
    return (Routine){stages, form.count};
}

// A store that is a whole table becomes a change of name, which reads it too.
static void replace_in_map(const Replacer *replacer, Stage *stage) {
    Program *program = replacer->program;
    replace_stores(program, stage, replacer->replacements);
    Footprint *reads = footprints_of_stage(program, stage);
    for (int i = 0; i < stage->map.count; i++)
        if (store_renamed(program, &stage->map.stores[i]) >= 0)
            reads[store_renamed(program, &stage->map.stores[i])].read = true;
    Routine *forms = arena_new(&program->arena, (size_t)stage->map.form_count, sizeof *forms);
    for (int i = 0; i < stage->map.form_count; i++)
        forms[i] = replace_in_form(replacer, stage->map.forms[i], reads);
    stage->map.forms = forms;
    free(reads);
}

static Routine replace_in_routine(const Replacer *replacer, Routine routine) {
    Stage *stages = arena_copy(&replacer->program->arena, routine.stages, (size_t)routine.count,
                               sizeof *stages);
    for (Stage *stage = stages; stage < stages + routine.count; stage++)
        if (stage->kind == STAGE_REPEAT)
            stage->repeat.body = replace_in_routine(replacer, stage->repeat.body);
        else if (stage->kind == STAGE_MAP)
            replace_in_map(replacer, stage);
    return (Routine){stages, routine.count};
}

void tables_make(Program *program, Weigh *weigh, bool fused) {
    RootList roots = {0}, form_roots = {0};
    list_roots(program->step, &roots, &form_roots);
    int count;
    NodeId *needed = graph_needed(&program->graph, roots.nodes, roots.count, false, &count);
    size_t nodes = (size_t)program->graph.count + 1;
    Finding *findings = memory_new(nodes, sizeof *findings);
    find_paying(program, weigh, fused, &roots, needed, count, findings);
    mark_forms(&program->graph, &form_roots, findings);
    for (int i = 0; i < roots.count; i++)
        findings[roots.nodes[i]].wanted = true;
    stages_visit(program, spare_packed, findings);
    NodeId chosen[MOST_TABLES] = {0};
    int table_count = choose(program, needed, count, findings, chosen);
    if (table_count > 0) {
        Replacer replacer = {program, chosen, memory_new(nodes, sizeof(NodeId))};
        add_tables(program, chosen, table_count, replacer.replacements);
        rewrite_users(&program->graph, needed, count, replacer.replacements);
        program->step = replace_in_routine(&replacer, program->step);
        free(replacer.replacements);
    }
    free(findings);
    free(needed);
    free(form_roots.nodes);
    free(roots.nodes);
}
