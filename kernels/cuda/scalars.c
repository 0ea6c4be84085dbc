// The kernel for a scalars stage, in which one thread does all the work.
#include "kernels/cuda/family.h"

#include "kernels/emit.h"
#include "plan/stage.h"

#include <stdio.h>
#include <stdlib.h>

static bool plan(const Gpu *gpu, int index, Part *part) {
    (void)gpu, (void)part;
    return index == 0;
}

static void describe(const Gpu *gpu, const Part *part, Text *line) {
    (void)gpu, (void)part;
    text_add(line, "one thread");
}

static void emit_node(const Node *node, Text *source) {
    char names[MAX_OPERANDS][16];
    for (int i = 0; i < MAX_OPERANDS; i++)
        (void)snprintf(names[i], sizeof names[i], "v%d", node->operand[i]);
    switch (node->op) {
    case OP_STEP: text_add(source, "argument.work.step"); break;
    case OP_PASS: text_add(source, "argument.work.pass"); break;
    case OP_CLOCK: text_printf(source, "argument.work.clock[%d]", node->slot); break;
    case OP_SCALAR: text_printf(source, "argument.work.scalars[%d]", node->slot); break;
    default: emit_operation(source, node, (const char *const[]){names[0], names[1], names[2]});
    }
}

static void emit(const Gpu *gpu, const Part *part, Text *source) {
    const Program *program = gpu->setup.program;
    part_emit_head(part, "Argument<1>", 1, source);
    text_add(source, "    await_previous_kernel();\n    if (threadIdx.x > 0)\n        return;\n");
    int count;
    NodeId *nodes = stage_nodes(program, part->stage, &count);
    for (const NodeId *id = nodes; id < nodes + count; id++) {
        text_printf(source, "    const %s v%d = ", emit_type(program->graph.nodes[*id].type), *id);
        emit_node(&program->graph.nodes[*id], source);
        text_add(source, ";\n");
    }
    free(nodes);
    const ScalarStore *stores = part->stage->scalars.stores;
    for (int i = 0; i < part->stage->scalars.count; i++)
        text_printf(source, "    argument.work.scalars[%d] = v%d;\n", stores[i].scalar,
                    stores[i].value);
    text_add(source, "}\n");
}

static Status submit(Resources *resources, const Part *part, const Launch *launch, Error *error) {
    return part_submit_work(&resources->gpu, part, launch, (Work){0}, NULL, 0, 1, error);
}

const Family scalars_family = {plan, describe, emit, NULL, submit};
