#include "model/lower/stored.h"

#include "model/lower/boundary.h"
#include "model/lower/copies.h"

#include <stdlib.h>

struct Stored {
    FieldSet fields;  // that a step assigns everywhere, before it reads them
    FieldSet current; // those of them that have been assigned by now, and take a formula outside
    ExprId formulas[MOST_FIELDS]; // NO_NODE once an input has changed
};

typedef struct {
    FieldSet read, assigned, reassigned, unfit;
    FieldSet carried; // assigned, but not everywhere before they are read
    uint64_t scalars; // assigned
} Survey;

static FieldSet targets_of(const Statement *statement) {
    FieldSet targets = {0};
    for (int i = 0; i < statement->count; i++)
        fields_add(&targets, statement->fields[i]);
    return targets;
}

static uint64_t scalars_of(const Statement *statement) {
    uint64_t scalars = 0;
    for (int i = 0; i < statement->scalar_count; i++)
        scalars |= scalar_bit(statement->scalars[i].scalar);
    return scalars;
}

static void survey_root(const Expressions *expressions, Root root, Survey *survey) {
    fields_join(&survey->read, expression_facts(expressions, root.expression).fields);
}

static void survey_assignment(Survey *survey, FieldSet targets) {
    FieldSet read_first = fields_common(targets, fields_without(survey->read, survey->assigned));
    fields_join(&survey->unfit, read_first);
    fields_join(&survey->carried, read_first);
    fields_join(&survey->reassigned, fields_common(targets, survey->assigned));
    fields_join(&survey->assigned, targets);
}

static void survey_statement(const Expressions *expressions, const Statement *statement,
                             Survey *survey) {
    fields_join(&survey->read, expression_facts(expressions, statement->condition).fields);
    for (int i = 0; i < statement->count; i++)
        fields_join(&survey->read, expression_facts(expressions, statement->values[i]).fields);
    for (int i = 0; i < statement->scalar_count; i++)
        survey_root(expressions, statement->scalars[i].value, survey);
    survey->scalars |= scalars_of(statement);
    const Factor factors[] = {statement->matmul.matmul.left, statement->matmul.matmul.right};
    for (int i = 0; i < 2; i++)
        if (factors[i].is_field)
            fields_add(&survey->read, factors[i].index);
    Node condition = expression_node(expressions, statement->condition);
    bool everywhere = !statement->condition || (condition.op == OP_CONSTANT && condition.real != 0);
    FieldSet targets = targets_of(statement);
    if (!everywhere) {
        fields_join(&survey->unfit, targets);
        fields_join(&survey->carried, fields_without(targets, survey->assigned));
    }
    survey_assignment(survey, targets);
}

static void survey_actions(const Expressions *expressions, const Action *actions, int count,
                           Survey *survey) {
    for (const Action *action = actions; action < actions + count; action++) {
        if (!action->body) {
            survey_statement(expressions, &action->statement, survey);
        } else if (action->repeat > 0) { // what one pass leaves to the next is unfit, too
            Survey body = {0};
            survey_actions(expressions, action->body, action->body_count, &body);
            survey_root(expressions, action->until, survey);
            FieldSet filled = fields_without(survey->assigned, body.read);
            fields_join(&survey->carried, fields_without(body.carried, filled));
            survey_assignment(survey, body.assigned);
            survey->scalars |= body.scalars;
            fields_join(&survey->unfit, body.unfit);
            fields_join(&survey->reassigned, body.reassigned);
            fields_join(&survey->read, body.read);
        }
    }
}

// A formula as it is past the walls, where nothing is injected. A source that reads no field has no
// such formula, and stays as it is.
static ExprId without_sources(Expressions *expressions, ExprId formula) {
    if (!expression_uses(expressions, formula, USES_INJECT))
        return formula;
    int count = 0;
    ExprId *needed = graph_needed(&expressions->graph, &formula, 1, true, &count);
    ExprId *bare = memory_new((size_t)count + 1, sizeof *bare);
    for (int i = 0; i < count; i++) {
        Node node = expression_node(expressions, needed[i]);
        for (int k = 0; k < MAX_OPERANDS; k++)
            node.operand[k] = bare[1 + expression_find(needed, count, node.operand[k])];
        if (!expression_uses(expressions, needed[i], USES_INJECT))
            bare[1 + i] = needed[i];
        else
            bare[1 + i] = (int)node.op == EXPR_INJECT ? expression_number(expressions, 0)
                                                      : expression_add(expressions, node);
    }
    if (fields_any(expression_facts(expressions, bare[count]).fields))
        formula = bare[count];
    free(bare);
    free(needed);
    return formula;
}

// A flux may be computed anew for each stage. But a field that is reset, copied into or computed
// from itself along the way is an unknown. `inputs` are those of each stored field's formula.
static Status drop_unknowns(Lowering *lowering, const Action *actions, int count,
                            FieldSet reassigned, FieldSet inputs[MOST_FIELDS]) {
    for (const Action *action = actions; action < actions + count; action++) {
        if (action->body && action->repeat > 0)
            TRY(drop_unknowns(lowering, action->body, action->body_count, reassigned, inputs));
        const Statement *statement = &action->statement;
        for (int i = 0; !action->body && i < statement->count; i++) {
            int field = statement->fields[i];
            if (!fields_have(lowering->stored->fields, field) ||
                !boundary_inherited_physical_sides(lowering, field))
                continue;
            Facts facts =
                expression_facts(&lowering->expressions,
                                 without_sources(&lowering->expressions, statement->values[i]));
            FieldSet originals = {0}, read = facts.fields;
            if (!statement->is_matmul)
                TRY(copies_find(lowering, statement, i, &originals));
            for (int other = 0; other < lowering->program->state_count; other++)
                if (fields_have(facts.fields, other))
                    fields_join(&read, inputs[other]);
            bool keeps_wall =
                statement->is_matmul || facts.uses & USES_NOISE || fields_any(originals);
            inputs[field] = keeps_wall ? (FieldSet){0} : read;
            if (fields_have(reassigned, field) &&
                (!fields_any(inputs[field]) || fields_have(read, field)))
                lowering->stored->fields =
                    fields_without(lowering->stored->fields, fields_only(field));
        }
    }
    return STATUS_OK;
}

// Replaces each current stored field in the expressions by its extension past the walls.
static Status substitute(Lowering *lowering, const Source *source, ExprId *roots, int root_count) {
    Expressions *expressions = &lowering->expressions;
    const Stored *stored = lowering->stored;
    int count = 0;
    ExprId *needed = graph_needed(&expressions->graph, roots, root_count, true, &count);
    ExprId *replacements = memory_new((size_t)count + 1, sizeof *replacements);
    for (int i = 0; i < count; i++) {
        Node node = expression_node(expressions, needed[i]);
        for (int k = 0; k < MAX_OPERANDS; k++)
            node.operand[k] = replacements[1 + expression_find(needed, count, node.operand[k])];
        if ((int)node.op == EXPR_FIELD && fields_have(stored->current, node.slot))
            node = (Node){.op = (Op)EXPR_EXTENDED,
                          .operand = {needed[i], stored->formulas[node.slot]},
                          .slot = boundary_inherited_physical_sides(lowering, node.slot)};
        replacements[1 + i] = expression_add(expressions, node);
    }
    for (int i = 0; i < root_count; i++)
        roots[i] = replacements[1 + expression_find(needed, count, roots[i])];
    free(replacements);
    free(needed);
    return lowering_spend(lowering, source, WORK_PER_VISIT * (int64_t)count);
}

// Whether the root reads a stored field past a wall that its formula stands in for.
static Status needs_extension(Lowering *lowering, Root root, bool *needed) {
    Facts facts = expression_facts(&lowering->expressions, root.expression);
    *needed = false;
    if (!fields_meet(facts.fields, lowering->stored->current) || !(facts.uses & USES_GRID))
        return STATUS_OK;
    TRY(substitute(lowering, root.source, &root.expression, 1));
    Footprint footprints[MOST_FIELDS];
    TRY(footprint_measure(lowering, &root, 1, true, footprints));
    for (int field = 0; field < lowering->program->state_count; field++) {
        *needed |= footprints[field].extended_sides != 0;
        if (footprints[field].stale_sides)
            return source_error(
                root.source, NOWHERE, lowering->error,
                "this reads '%.80s' past %s, where the top-level boundary is meant for other "
                "fields. Its formula cannot stand in there, as an input has changed since it was "
                "assigned: give the field a boundary of its own",
                lowering->fields[field].name,
                boundary_side_name(__builtin_ctz(footprints[field].stale_sides)));
    }
    return lowering_check_reach(lowering, root.source, NOWHERE, root.expression);
}

static void note_changes(Lowering *lowering, FieldSet changed, uint64_t scalars) {
    ExprId *formulas = lowering->stored->formulas;
    for (int field = 0; field < lowering->program->state_count; field++) {
        Facts facts = expression_facts(&lowering->expressions, formulas[field]);
        if (fields_meet(facts.fields, changed) || facts.scalars & scalars)
            formulas[field] = NO_NODE;
    }
}

static Status note_assignment(Lowering *lowering, const Statement *statement, int target) {
    Stored *stored = lowering->stored;
    int field = statement->fields[target];
    if (!boundary_inherited_physical_sides(lowering, field))
        return STATUS_OK;
    FieldSet originals = {0};
    if (!statement->is_matmul)
        TRY(copies_find(lowering, statement, target, &originals));
    fields_join(&lowering->originals[field], originals);
    if (!fields_have(stored->fields, field))
        return STATUS_OK;
    ExprId formula = statement->is_matmul
                         ? NO_NODE
                         : without_sources(&lowering->expressions, statement->written[target]);
    if (statement->is_matmul || expression_uses(&lowering->expressions, formula, USES_NOISE) ||
        fields_any(originals)) {
        fields_add(&lowering->shares_walls, field);
        return STATUS_OK;
    }
    // A later read of this field outside is one of all that it reads, even in place.
    TRY(substitute(lowering, statement->source, &formula, 1));
    stored->formulas[field] = formula;
    fields_add(&stored->current, field);
    return STATUS_OK;
}

static void add_roots(Lowering *lowering, const Statement *statement, bool is_rate) {
    for (int i = 0; i < statement->count && !statement->is_matmul; i++) {
        Root root = statement_root(lowering, statement, i);
        root.is_rate = is_rate;
        lowering_add_root(lowering, root);
    }
}

static Status rewrite_statement(Lowering *lowering, Statement *statement) {
    bool needed = false;
    for (int i = 0; i < statement->count && !statement->is_matmul && !needed; i++)
        TRY(needs_extension(lowering, statement_root(lowering, statement, i), &needed));
    if (needed) {
        TRY(substitute(lowering, statement->source, statement->values, statement->count));
        TRY(substitute(lowering, statement->source, &statement->condition, 1));
    }
    add_roots(lowering, statement, false);
    for (int i = 0; i < statement->scalar_count; i++)
        TRY(stored_rewrite_root(lowering, &statement->scalars[i].value));
    for (int i = 0; i < statement->count; i++)
        TRY(note_assignment(lowering, statement, i));
    note_changes(lowering, targets_of(statement), scalars_of(statement));
    return STATUS_OK;
}

static Status rewrite_actions(Lowering *lowering, Action *actions, int count);

static Status rewrite_loop(Lowering *lowering, Action *loop) {
    Survey body = {0};
    survey_actions(&lowering->expressions, loop->body, loop->body_count, &body);
    if (loop->repeat > 1) // a pass follows all that the last one assigned
        note_changes(lowering, body.assigned, body.scalars);
    if (loop->until.expression)
        TRY(stored_rewrite_root(lowering, &loop->until));
    TRY(rewrite_actions(lowering, loop->body, loop->body_count));
    // What it assigns may be left from an earlier step.
    for (int field = 0; field < lowering->program->state_count; field++)
        if (action_is_conditional(loop) && fields_have(body.assigned, field))
            lowering->stored->formulas[field] = NO_NODE;
    return STATUS_OK;
}

static Status rewrite_actions(Lowering *lowering, Action *actions, int count) {
    for (Action *action = actions; action < actions + count; action++)
        if (!action->body)
            TRY(rewrite_statement(lowering, &action->statement));
        else if (action->repeat > 0)
            TRY(rewrite_loop(lowering, action));
    return STATUS_OK;
}

Status stored_rewrite_step(Lowering *lowering, Step *step) {
    const Expressions *expressions = &lowering->expressions;
    Stored *stored = lowering->stored = arena_new(&lowering->scratch, 1, sizeof *stored);
    Survey survey = {0};
    for (int i = 0; i < step->rate_count; i++) {
        add_roots(lowering, &step->rates[i], true);
        survey_statement(expressions, &step->rates[i], &survey);
    }
    for (int i = 0; i < step->scalar_rate_count; i++) {
        lowering_add_root(lowering, step->scalar_rates[i].value);
        survey_root(expressions, step->scalar_rates[i].value, &survey);
    }
    survey.unfit = survey.carried = survey.assigned;
    survey_actions(expressions, step->actions, step->action_count, &survey);
    stored->fields = fields_without(survey.assigned, survey.unfit);
    lowering->carried = survey.carried;
    if (fields_meet(stored->fields, survey.reassigned))
        TRY(drop_unknowns(lowering, step->actions, step->action_count, survey.reassigned,
                          (FieldSet[MOST_FIELDS]){0}));
    TRY(rewrite_actions(lowering, step->actions, step->action_count));
    // By the next sample, time has moved on.
    for (int field = 0; field < lowering->program->state_count; field++) {
        Facts facts = expression_facts(expressions, stored->formulas[field]);
        if (facts.uses & USES_TIME || fields_meet(facts.fields, lowering->timed_walls))
            stored->formulas[field] = NO_NODE;
    }
    return STATUS_OK;
}

Status stored_rewrite_root(Lowering *lowering, Root *root) {
    bool needed = false;
    TRY(needs_extension(lowering, *root, &needed));
    if (needed)
        TRY(substitute(lowering, root->source, &root->expression, 1));
    lowering_add_root(lowering, *root);
    return STATUS_OK;
}
