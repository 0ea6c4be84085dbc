#include "model/solve/terms.h"

#include "model/lower/views.h"

#include <stdlib.h>

NodeId term_field(Lowering *lowering, int field) {
    return typed_add(&lowering->typed, (Node){.op = OP_LOAD,
                                              .type = lowering->program->precision,
                                              .slot = views_inner(lowering, field)});
}

NodeId term_replace(Typed *typed, NodeId root, TermChange *replace, void *context) {
    int count;
    NodeId *needed = graph_needed(typed->graph, &root, 1, false, &count);
    NodeId *copies = memory_new((size_t)count + 1, sizeof *copies);
    for (int i = 0; i < count; i++) {
        Node node = typed_node(typed, needed[i]);
        for (int k = 0; k < MAX_OPERANDS && node.op != OP_FILTER; k++)
            node.operand[k] = copies[1 + expression_find(needed, count, node.operand[k])];
        NodeId other = replace(context, needed[i]);
        copies[1 + i] = other ? typed_as(typed, other, node.type) : typed_add(typed, node);
    }
    root = copies[count];
    free(copies);
    free(needed);
    return root;
}

void terms_store(Lowering *lowering, Stages *stages, const Store *stores, size_t count) {
    Program *program = lowering->program;
    Store *own = arena_new(&program->arena, count, sizeof *own);
    Stage stage = {.kind = STAGE_MAP, .map.stores = own};
    for (const Store *store = stores; store < stores + count; store++)
        if (store->value)
            own[stage.map.count++] =
                (Store){store->field, typed_as(&lowering->typed, store->value, program->precision)};
    if (stage.map.count > 0)
        stages_add(stages, stage);
}

void terms_set(Lowering *lowering, Stages *stages, const ScalarStore *stores, size_t count) {
    ScalarStore *own = arena_new(&lowering->program->arena, count, sizeof *own);
    Stage stage = {.kind = STAGE_SCALARS, .scalars.stores = own};
    for (const ScalarStore *store = stores; store < stores + count; store++)
        if (store->value)
            own[stage.scalars.count++] =
                (ScalarStore){store->scalar, typed_as(&lowering->typed, store->value, TYPE_F64)};
    if (stage.scalars.count > 0)
        stages_add(stages, stage);
}

void terms_reduce(Lowering *lowering, Stages *stages, const Reduction *reductions, size_t count) {
    Reduction *own = arena_new(&lowering->program->arena, count, sizeof *own);
    Stage stage = {.kind = STAGE_REDUCE, .reduce.reductions = own};
    for (const Reduction *reduction = reductions; reduction < reductions + count; reduction++)
        if (reduction->value)
            own[stage.reduce.count++] =
                reduction_of(reduction->kind, reduction->scalar,
                             typed_as(&lowering->typed, reduction->value, TYPE_F64));
    if (stage.reduce.count > 0)
        stages_add(stages, stage);
}

void terms_break(Lowering *lowering, Stages *stages, NodeId condition, const Failure *failure) {
    Stage stage = {.kind = STAGE_BREAK,
                   .condition = typed_as(&lowering->typed, condition, TYPE_BOOL)};
    if (failure)
        stage.failure = arena_copy(&lowering->program->arena, failure, 1, sizeof *failure);
    stages_add(stages, stage);
}

Stage terms_loop(Lowering *lowering, Stages *body, int64_t count) {
    return (Stage){.kind = STAGE_REPEAT, .repeat = {count, .body = stages_finish(lowering, body)}};
}
