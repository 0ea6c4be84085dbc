#include "model/lower/update.h"

#include "model/lower/expand.h"
#include "model/lower/held.h"

#include <stdlib.h>

// A loop this small is written out, so that the whole step can be fused.
enum { MOST_UNROLLED_STAGES = 8, MOST_UNROLLED_OPERATIONS = 2000 };

static Status lower_statement(Lowering *lowering, const Statement *statement, NodeId pass,
                              Stages *stages) {
    if (statement->is_matmul)
        return held_after(lowering, statement->matmul, reached_end, stages);
    Root values[MOST_FIELDS];
    for (int i = 0; i < statement->count; i++)
        values[i] =
            statement_choose(lowering, statement, statement->values[i],
                             expression_field(&lowering->expressions, statement->fields[i]));
    for (int i = 0; i < statement->count; i++)
        values[i].expression =
            held_value(lowering, statement->fields[i], values[i].expression, reached_end);
    Context context = {.type = lowering->program->precision,
                       .fuses = true,
                       .time_offset = lowering->model->equations.count > 0,
                       .pass = pass};
    return expand_stores(lowering, &context, statement->fields, values, statement->count, stages);
}

static Status lower_actions(Lowering *lowering, const Action *actions, int count, NodeId pass,
                            Stages *stages);

static bool worth_unrolling(const Action *loop, const Stages *body, int64_t operations) {
    for (int i = 0; i < body->count; i++)
        if (body->items[i].kind != STAGE_MAP)
            return false;
    return loop->repeat * body->count <= MOST_UNROLLED_STAGES &&
           loop->repeat * operations <= MOST_UNROLLED_OPERATIONS;
}

// Each copy gets the number that OP_PASS would have had, so its noise is the same.
static Status unroll(Lowering *lowering, const Action *loop, NodeId pass, Stages *stages) {
    Typed *typed = &lowering->typed;
    NodeId first = typed_binary(typed, OP_MULTIPLY, TYPE_F64, pass ? pass : typed_number(typed, 0),
                                typed_number(typed, (double)loop->repeat));
    int64_t operations = lowering->operations;
    for (int64_t i = 0; i < loop->repeat; i++) {
        lowering->operations = operations;
        NodeId own = typed_binary(typed, OP_ADD, TYPE_F64, first, typed_number(typed, (double)i));
        TRY(lower_actions(lowering, loop->body, loop->body_count, own, stages));
    }
    return STATUS_OK;
}

static Status lower_loop(Lowering *lowering, const Action *loop, NodeId pass, Stages *stages) {
    if (loop->repeat <= 1)
        return unroll(lowering, loop, pass, stages);
    Status status = STATUS_OK;
    Stages body = {0};
    int64_t before = lowering->operations;
    NodeId counter = typed_counter(&lowering->typed, OP_PASS, 0, MOST_PASSES);
    TRY_OR_CLEAN(lower_actions(lowering, loop->body, loop->body_count, counter, &body));
    if (body.count == 0)
        goto done;
    if (worth_unrolling(loop, &body, lowering->operations - before)) {
        lowering->operations = before;
        status = unroll(lowering, loop, pass, stages);
    } else {
        stages_add(stages,
                   (Stage){.kind = STAGE_REPEAT,
                           .repeat = {loop->repeat, .body = stages_finish(lowering, &body)}});
    }
done:
    free(body.items);
    return status;
}

static Status lower_actions(Lowering *lowering, const Action *actions, int count, NodeId pass,
                            Stages *stages) {
    for (const Action *action = actions; action < actions + count; action++)
        TRY(action->body ? lower_loop(lowering, action, pass, stages)
                         : lower_statement(lowering, &action->statement, pass, stages));
    return STATUS_OK;
}

Status update_lower(Lowering *lowering, const Step *step, Stages *stages) {
    return lower_actions(lowering, step->actions, step->action_count, NO_NODE, stages);
}
