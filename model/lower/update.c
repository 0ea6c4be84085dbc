#include "model/lower/update.h"

#include "model/lower/expand.h"
#include "model/lower/held.h"
#include "model/solve/solve.h"

#include <stdlib.h>

// A loop this small is written out, so that the whole step can be fused.
enum { MOST_UNROLLED_STAGES = 8, MOST_UNROLLED_OPERATIONS = 2000 };

static Change change_field(Lowering *lowering, const Context *context, int field, Root value) {
    value.expression = held_value(lowering, field, value.expression, held_reached_in(context));
    return (Change){false, context_field(context, field), value};
}

static Status lower_matmul(Lowering *lowering, const Statement *statement, const Context *context,
                           Stages *stages) {
    Stage stage = statement->matmul;
    int field = stage.matmul.field;
    stage.matmul.field = context_field(context, field);
    Factor *factors[] = {&stage.matmul.left, &stage.matmul.right};
    for (int i = 0; i < 2; i++)
        if (factors[i]->is_field)
            factors[i]->index = context_field(context, factors[i]->index);
    stages_add(stages, stage);
    if (!held_nodes(lowering, field))
        return STATUS_OK;
    Root product = {expression_field(&lowering->expressions, field), .source = statement->source};
    Change change = change_field(lowering, context, field, product);
    return expand_changes(lowering, context, &change, 1, stages);
}

static Status lower_statement(Lowering *lowering, const Statement *statement,
                              const Context *context, Stages *stages) {
    if (statement->solve)
        return solve_lower(lowering, statement, context, stages);
    if (statement->is_matmul)
        return lower_matmul(lowering, statement, context, stages);
    Change changes[MOST_FIELDS + MOST_SCALARS];
    int count = 0;
    for (int i = 0; i < statement->count; i++) {
        ExprId old = expression_field(&lowering->expressions, statement->fields[i]);
        changes[count++] =
            change_field(lowering, context, statement->fields[i],
                         statement_choose(lowering, statement, statement->values[i], old));
    }
    for (int i = 0; i < statement->scalar_count; i++)
        changes[count++] = (Change){true, context_scalar(context, statement->scalars[i].scalar),
                                    statement->scalars[i].value};
    return expand_changes(lowering, context, changes, count, stages);
}

static Status lower_actions(Lowering *lowering, const Action *actions, int count,
                            const Context *context, Stages *stages);

static bool worth_unrolling(const Action *loop, const Stages *body, int64_t operations) {
    int maps = 0;
    for (int i = 0; i < body->count; i++) {
        if (body->items[i].kind != STAGE_MAP && body->items[i].kind != STAGE_SCALARS)
            return false;
        maps += body->items[i].kind == STAGE_MAP;
    }
    return loop->repeat * (maps ? maps : 1) <= MOST_UNROLLED_STAGES &&
           loop->repeat * operations <= MOST_UNROLLED_OPERATIONS;
}

// Each copy gets the number that OP_PASS would have had, so its noise is the same.
static Status unroll(Lowering *lowering, const Action *loop, Context context, Stages *stages) {
    Typed *typed = &lowering->typed;
    NodeId first = typed_binary(typed, OP_MULTIPLY, TYPE_F64,
                                context.pass ? context.pass : typed_number(typed, 0),
                                typed_number(typed, (double)loop->repeat));
    int64_t operations = lowering->operations;
    for (int64_t i = 0; i < loop->repeat; i++) {
        lowering->operations = operations;
        context.pass = typed_binary(typed, OP_ADD, TYPE_F64, first, typed_number(typed, (double)i));
        TRY(lower_actions(lowering, loop->body, loop->body_count, &context, stages));
    }
    return STATUS_OK;
}

static Status lower_pass(Lowering *lowering, const Action *loop, Context context, Stages *body) {
    context.pass = typed_counter(&lowering->typed, OP_PASS, 0, MOST_PASSES);
    if (loop->until.expression) {
        Stage test = {.kind = STAGE_BREAK};
        TRY(expand_roots(lowering, &context, &loop->until, 1, TYPE_BOOL, &test.condition, body));
        stages_add(body, test);
    }
    return lower_actions(lowering, loop->body, loop->body_count, &context, body);
}

static void add_repeat(Lowering *lowering, int64_t count, int64_t period, Stages *body,
                       Stages *stages) {
    if (body->count > 0)
        stages_add(stages,
                   (Stage){.kind = STAGE_REPEAT,
                           .repeat = {count, stages_finish(lowering, body), .period = period}});
}

static Status lower_loop(Lowering *lowering, const Action *loop, const Context *context,
                         Stages *stages) {
    if (loop->repeat == 0 || (loop->repeat == 1 && !loop->until.expression))
        return unroll(lowering, loop, *context, stages);
    Stages body = {0};
    int64_t before = lowering->operations;
    Status status = lower_pass(lowering, loop, *context, &body);
    if (status == STATUS_OK && worth_unrolling(loop, &body, lowering->operations - before)) {
        lowering->operations = before;
        status = unroll(lowering, loop, *context, stages);
    } else if (status == STATUS_OK) {
        add_repeat(lowering, loop->repeat, 0, &body, stages);
    }
    free(body.items);
    return status;
}

// A loop of one pass leaves OP_PASS as it is.
static Status lower_periodic(Lowering *lowering, const Action *loop, const Context *context,
                             Stages *stages) {
    Stages body = {0};
    Status status = lower_loop(lowering, loop, context, &body);
    add_repeat(lowering, 1, loop->every, &body, stages);
    free(body.items);
    return status;
}

static Status lower_actions(Lowering *lowering, const Action *actions, int count,
                            const Context *context, Stages *stages) {
    for (const Action *action = actions; action < actions + count; action++)
        if (!action->body)
            TRY(lower_statement(lowering, &action->statement, context, stages));
        else if (action->every > 1)
            TRY(lower_periodic(lowering, action, context, stages));
        else
            TRY(lower_loop(lowering, action, context, stages));
    return STATUS_OK;
}

Status update_lower(Lowering *lowering, const Step *step, Stages *stages) {
    const Context context = {.type = lowering->program->precision,
                             .fuses = true,
                             .time_offset = lowering->model->equations.count > 0};
    return lower_actions(lowering, step->actions + step->stage_action_count,
                         step->action_count - step->stage_action_count, &context, stages);
}

Status update_lower_stage(Lowering *lowering, const Step *step, const Context *context,
                          Stages *stages) {
    return lower_actions(lowering, step->actions, step->stage_action_count, context, stages);
}
