#include "plan/steady.h"

#include <stdlib.h>

// A read of a neighbour may meet a wall that moves, and an array may be given other values.
static bool is_steady_node(const Program *program, const Node *node) {
    if (node->op == OP_LOAD) {
        int field = program->views[node->slot].field;
        return field < program->state_count && !fields_have(program->assigned, field) &&
               !node->offset[0] && !node->offset[1] && !node->offset[2];
    }
    return node->op == OP_CONSTANT || node->op == OP_INDEX || node->op > OP_LOOKUP;
}

// In a malloc'd array by node.
static bool *find_steady(const Program *program) {
    const Graph *graph = &program->graph;
    bool *steady = memory_new((size_t)graph->count + 1, sizeof *steady);
    steady[NO_NODE] = true;
    for (NodeId id = 1; id < graph->count; id++) {
        steady[id] = is_steady_node(program, &graph->nodes[id]);
        for (int k = 0; k < MAX_OPERANDS; k++)
            steady[id] &= steady[graph->nodes[id].operand[k]];
    }
    return steady;
}

// Appends the part of a reduce stage that is steady, or else the rest, unless that is empty. The
// probes of a stage have one value, so they stay together.
static void add_part(Program *program, const Stage *stage, const bool *steady, bool wanted,
                     Stage *stages, int *count) {
    Stage part = *stage;
    Reduction *own = arena_new(&program->arena, (size_t)stage->reduce.count, sizeof *own);
    part.reduce.reductions = own;
    part.reduce.count = 0;
    for (int i = 0; i < stage->reduce.count; i++)
        if (steady[stage->reduce.reductions[i].value] == wanted)
            own[part.reduce.count++] = stage->reduce.reductions[i];
    if (part.reduce.count > 0)
        stages[(*count)++] = part;
}

void steady_take_out(Program *program) {
    const Routine sample = program->sample;
    bool *steady = find_steady(program);
    Stage *once = arena_new(&program->arena, (size_t)sample.count, sizeof *once);
    Stage *rest = arena_new(&program->arena, (size_t)sample.count, sizeof *rest);
    program->steady = (Routine){once, 0};
    program->sample = (Routine){rest, 0};
    for (const Stage *stage = sample.stages; stage < sample.stages + sample.count; stage++) {
        if (stage->kind != STAGE_REDUCE) {
            rest[program->sample.count++] = *stage;
            continue;
        }
        add_part(program, stage, steady, true, once, &program->steady.count);
        add_part(program, stage, steady, false, rest, &program->sample.count);
    }
    free(steady);
}
