#include "plan/sources.h"

#include "plan/rewrite.h"
#include "plan/stage.h"

#include <stdlib.h>

typedef struct {
    Program *program;
    NodeId *replacements; // by node
} Stripper;

static void strip_stage(const Program *program, const Stage *stage, void *context) {
    (void)program;
    const Stripper *stripper = context;
    bool injects = false;
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
        injects |= stripper->replacements[stage->map.stores[i].value] != stage->map.stores[i].value;
    if (!injects)
        return;
    Routine alone = rewrite_roots(stripper->program, (Routine){stage, 1}, rewrite_replace_root,
                                  stripper->replacements);
    Stage stripped = *alone.stages;
    stripped.map.injecting = stage->map.stores;
    *(Stage *)stage = stripped;
}

void sources_take_out(Program *program) {
    if (program->injection_count == 0)
        return;
    Graph *graph = &program->graph;
    NodeId zero = graph_add(graph, (Node){.op = OP_CONSTANT, .type = program->precision});
    int count = graph->count - 1;
    NodeId *all = memory_new((size_t)count, sizeof *all);
    Stripper stripper = {program, memory_new((size_t)count + 1, sizeof(NodeId))};
    for (NodeId id = 1; id <= count; id++) {
        all[id - 1] = id;
        if (graph->nodes[id].op == OP_INJECT)
            stripper.replacements[id] = zero;
    }
    rewrite_users(graph, all, count, stripper.replacements);
    stages_visit(program, strip_stage, &stripper);
    free(stripper.replacements);
    free(all);
}
