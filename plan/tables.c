#include "plan/tables.h"

#include "plan/dependence.h"
#include "plan/rewrite.h"

#include <stdlib.h>

// Each takes a buffer. This many serve the six faces of a cell.
enum { MOST_TABLES = 6 };

typedef struct {
    bool pays;   // as a table
    bool wanted; // by a store, or by a node that steps still compute
    NodeId replacement;
} Finding;

static void list_roots(Routine routine, NodeId **roots, int *count) {
    for (const Stage *stage = routine.stages; stage < routine.stages + routine.count; stage++) {
        if (stage->kind == STAGE_REPEAT)
            list_roots(stage->repeat.body, roots, count);
        for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
            *APPEND(*roots, *count) = stage->map.stores[i].value;
    }
}

static void find_paying(const Program *program, Weigh *weigh, bool fused, const NodeId *needed,
                        int count, Finding *findings) {
    Dependence *known = memory_new((size_t)program->graph.count + 1, sizeof *known);
    for (const NodeId *id = needed; id < needed + count; id++) {
        const Node *node = &program->graph.nodes[*id];
        Dependence *own = &known[*id];
        *own = dependence_of(node, known);
        own->cost += node->operand[0] ? weigh(program, node, own->axes, fused) : 0;
        findings[*id].pays = !own->changes && own->cost >= 1;
    }
    free(known);
}

// Takes the largest expressions that a field can hold exactly. `needed` ascends.
static int choose(const Program *program, const NodeId *needed, int count, Finding *findings,
                  NodeId chosen[MOST_TABLES]) {
    int chosen_count = 0;
    for (int i = count - 1; i >= 0 && chosen_count < MOST_TABLES; i--) {
        const Node *node = &program->graph.nodes[needed[i]];
        const Finding *finding = &findings[needed[i]];
        if (!finding->wanted || node->op == OP_FILTER)
            continue;
        if (finding->pays && (node->type == program->precision || node->type == TYPE_BOOL))
            chosen[chosen_count++] = needed[i];
        else
            for (int k = 0; k < MAX_OPERANDS; k++)
                findings[node->operand[k]].wanted = true;
    }
    return chosen_count;
}

static void add_tables(Program *program, const NodeId *chosen, int count, Finding *findings) {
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
        findings[chosen[i]].replacement = load;
        stores[i] = (Store){field, value};
        stages[i] = (Stage){.kind = STAGE_MAP, .map = {&stores[i], 1}};
    }
    program->tables = (Routine){stages, count};
}

// In a filter's operand the indices move, so it stays as it is.
static void replace_users(Graph *graph, const NodeId *needed, int count, Finding *findings) {
    for (int i = 0; i < count; i++) {
        Node node = graph->nodes[needed[i]];
        for (int k = 0; k < MAX_OPERANDS && node.op != OP_FILTER; k++)
            node.operand[k] = findings[node.operand[k]].replacement;
        if (!findings[needed[i]].replacement)
            findings[needed[i]].replacement = graph_add(graph, node);
    }
}

static Routine replace_stores(Arena *arena, Routine routine, const Finding *findings) {
    Stage *stages = arena_copy(arena, routine.stages, routine.count, sizeof *stages);
    for (Stage *stage = stages; stage < stages + routine.count; stage++) {
        if (stage->kind == STAGE_REPEAT)
            stage->repeat.body = replace_stores(arena, stage->repeat.body, findings);
        if (stage->kind != STAGE_MAP)
            continue;
        Store *stores = arena_copy(arena, stage->map.stores, stage->map.count, sizeof *stores);
        for (int i = 0; i < stage->map.count; i++)
            stores[i].value = findings[stores[i].value].replacement;
        stage->map.stores = stores;
    }
    return (Routine){stages, routine.count};
}

void tables_make(Program *program, Weigh *weigh, bool fused) {
    NodeId *roots = NULL, chosen[MOST_TABLES];
    int root_count = 0, count;
    list_roots(program->step, &roots, &root_count);
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &count);
    Finding *findings = memory_new((size_t)program->graph.count + 1, sizeof *findings);
    find_paying(program, weigh, fused, needed, count, findings);
    for (int i = 0; i < root_count; i++)
        findings[roots[i]].wanted = true;
    int table_count = choose(program, needed, count, findings, chosen);
    if (table_count > 0) {
        add_tables(program, chosen, table_count, findings);
        replace_users(&program->graph, needed, count, findings);
        program->step = replace_stores(&program->arena, program->step, findings);
    }
    free(findings);
    free(needed);
    free(roots);
}
