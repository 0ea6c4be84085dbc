#include "model/solve/equation.h"

#include "model/lower/bind.h"
#include "model/lower/settings.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_ITERATIONS = 200, MOST_ITERATIONS = 1000000000, LONGEST_AXIS = 1 << 30 };
enum { MOST_SOLVES = 64 }; // each brings its own fields, levels and kernels
static const double usual_tolerance = 1e-8;

static const Restriction restriction_mean = {
    USES_CELL | USES_SERIES | USES_PREVIOUS,
    "the mean is one number, from parameters, the time and reductions", INT_MAX, INT_MAX};

static Status find_unknown(Lowering *lowering, const Formula *name, const char *setting,
                           int *field) {
    const char *word = name->text ? name->text : "";
    const Symbol *symbol = symbols_named(lowering, word);
    if (strchr(word, '{') || (symbol && symbol->kind == SYMBOL_FAMILY))
        return error_at(lowering->error, name->place,
                        "%s.for takes one field by its plain name: write f_3 for the member f{3}",
                        setting);
    if (!symbol)
        return error_at(lowering->error, name->place,
                        "%s.for takes the name of a field, and there is none called '%.80s'%s",
                        setting, word, symbols_suggest(lowering, word, 1U << SYMBOL_FIELD));
    if (symbol->kind != SYMBOL_FIELD)
        return error_at(lowering->error, name->place,
                        "%s.for: '%.80s' is %s, but a solve is for one field", setting, word,
                        symbol_kind_words(symbol));
    *field = symbol->index;
    return STATUS_OK;
}

// Why a node is not linear in a field, given that its operands are; or NULL.
static const char *find_flaw(const Expressions *expressions, Node node, int field) {
    bool reads[MAX_OPERANDS];
    for (int k = 0; k < MAX_OPERANDS; k++)
        reads[k] = fields_have(expression_facts(expressions, node.operand[k]).fields, field);
    if (!reads[0] && !reads[1] && !reads[2])
        return NULL;
    switch ((int)node.op) {
    case OP_NEGATE:
    case OP_ADD:
    case OP_SUBTRACT: return NULL;
    case OP_MULTIPLY: return reads[0] && reads[1] ? "multiplies it by itself" : NULL;
    case OP_DIVIDE: return reads[1] ? "divides by it" : NULL;
    case OP_SELECT: return reads[0] ? "tests it" : NULL;
    case OP_POW: return "has it in a power";
    case EXPR_REDUCE: return "has it in a reduction";
    case EXPR_ENTRY: return "has it in an index";
    default: return op_gives_truth(node.op) ? "tests it" : node.op < OP_COUNT ? "is not" : NULL;
    }
}

static const char *find_first_flaw(const Expressions *expressions, ExprId root, int field) {
    int count;
    ExprId *needed = graph_needed(&expressions->graph, &root, 1, true, &count);
    const char *flaw = NULL;
    for (int i = 0; i < count && !flaw; i++)
        flaw = find_flaw(expressions, expression_node(expressions, needed[i]), field);
    free(needed);
    return flaw;
}

// Follows a flaw down to the operator, name or call that brings it in.
static Status report_flaw(Lowering *lowering, const Source *source, int at, int field,
                          const char *flaw) {
    for (int operand = at - 1; operand >= source->items[at].first;) {
        ExprId value = NO_NODE;
        const char *inner = NULL;
        if (translate_part(lowering, source, operand, &restriction_definition, &value) == STATUS_OK)
            inner = find_first_flaw(&lowering->expressions, value, field);
        if (inner) {
            flaw = inner;
            at = operand--;
        } else {
            operand = source->items[operand].first - 1;
        }
    }
    return source_error(source, source->items[at].at, lowering->error,
                        "the equation must be linear in '%.80s', but '%.*s' %s. Copy the field "
                        "first, and use the copy there",
                        lowering->fields[field].name, SPELLING(source, &source->items[at]), flaw);
}

// A stored flux may bring in the field as it was, so the unknown needs a leaf of its own.
static ExprId mark_unknown(Expressions *expressions, ExprId root, int field) {
    int count;
    ExprId *needed = graph_needed(&expressions->graph, &root, 1, true, &count);
    ExprId *copies = memory_new((size_t)count + 1, sizeof *copies);
    for (int i = 0; i < count; i++) {
        Node node = expression_node(expressions, needed[i]);
        for (int k = 0; k < MAX_OPERANDS; k++)
            node.operand[k] = copies[1 + expression_find(needed, count, node.operand[k])];
        if ((int)node.op == EXPR_FIELD && node.slot == field)
            node.integer = FIELD_UNKNOWN;
        copies[1 + i] = expression_add(expressions, node);
    }
    root = copies[count];
    free(copies);
    free(needed);
    return root;
}

static Status bind_sides(Lowering *lowering, Statement *statement) {
    Expressions *expressions = &lowering->expressions;
    const Source *source = statement->source;
    int roots[2], field = statement->fields[0];
    source_operands(source, source->count, 1 + source->has_condition, roots);
    ExprId difference = NO_NODE;
    TRY(bind_names(lowering, source));
    TRY(translate_part(lowering, source, roots[0], &restriction_step, &difference));
    if (source->has_condition)
        TRY(translate_part(lowering, source, roots[1], &restriction_step, &statement->condition));
    if (!fields_have(expression_facts(expressions, difference).fields, field))
        return source_error(source, NOWHERE, lowering->error,
                            "this is to be solved for '%.80s', but does not depend on it",
                            lowering->fields[field].name);
    const char *flaw = find_first_flaw(expressions, difference, field);
    if (flaw)
        return report_flaw(lowering, source, roots[0], field, flaw);
    statement->conditions[0] = statement->written_condition = statement->condition;
    statement->symbolic[0] = translate_symbolic(lowering, source, roots[0], difference);
    statement->values[0] = statement->written[0] = mark_unknown(expressions, difference, field);
    return STATUS_OK;
}

static Status bind_limits(Lowering *lowering, const ModelSolve *written, const char *setting,
                          Solve *solve) {
    const char *key = lowering_string(lowering, "%s.tolerance", setting);
    TRY(bind_constant(lowering, &written->tolerance, key, &solve->tolerance));
    if (solve->tolerance < 0 || solve->tolerance >= 1)
        return error_at(lowering->error, written->tolerance.place,
                        "%s is %g, but it is a share of the right side: at least 0, and below 1",
                        key, solve->tolerance);
    settings_add_number(lowering, key, solve->tolerance);
    // A solve that ends in time gives the same bits under any limit, so a resumed run may raise it.
    Role role = lowering->role;
    lowering->role = ROLE_SCHEDULE;
    TRY(bind_whole(lowering, &written->iterations,
                   lowering_string(lowering, "%s.iterations", setting), 1, MOST_ITERATIONS,
                   &solve->iterations));
    lowering->role = role;
    if (!formula_given(&written->mean))
        return STATUS_OK;
    TRY(bind_formula(lowering, &written->mean, lowering_string(lowering, "%s.mean", setting),
                     &restriction_mean, &solve->mean));
    settings_add_source(lowering, solve->mean.source);
    lowering_add_root(lowering, solve->mean);
    return STATUS_OK;
}

static void add_vectors(Lowering *lowering, int field, Solve *solve) {
    static const char *const roles[VECTOR_COUNT] = {
        "held",      "mask",       "right",  "solution", "residual",
        "direction", "correction", "shadow", "image",    "second_image"};
    solve->first_vector = lowering->program->field_count;
    for (int i = 0; i < VECTOR_COUNT; i++)
        lowering_add_field(
            lowering, lowering_string(lowering, "%s.%s", lowering->fields[field].name, roles[i]));
}

Status equation_bind(Lowering *lowering, const ModelSolve *written, const char *setting,
                     Statement *statement) {
    Arena *scratch = &lowering->scratch;
    ExprId *values = arena_new(scratch, 4, sizeof *values);
    *statement = (Statement){.fields = arena_new(scratch, 1, sizeof(int)),
                             .values = values,
                             .written = values + 1,
                             .symbolic = values + 2,
                             .conditions = values + 3,
                             .count = 1,
                             .solve = arena_new(scratch, 1, sizeof(Solve))};
    *statement->solve = (Solve){.tolerance = usual_tolerance, .iterations = USUAL_ITERATIONS};
    if (++lowering->solve_count > MOST_SOLVES)
        return error_at(lowering->error, written->equation.place,
                        "this passes the limit of %d solves: put those that recur in a loop",
                        MOST_SOLVES);
    for (int axis = 0; axis < AXES; axis++)
        if (lowering->program->grid.size[axis] >= LONGEST_AXIS)
            return error_at(lowering->error, written->equation.place,
                            "a solve needs fewer than %d cells along each axis", LONGEST_AXIS);
    TRY(find_unknown(lowering, &written->unknown, setting, statement->fields));
    int field = statement->fields[0];
    TRY(lowering_parse(lowering, &written->equation, lowering_string(lowering, "%s.solve", setting),
                       FORM_EQUATION, &statement->source));
    TRY(bind_sides(lowering, statement));
    fields_add(&lowering->assigned, field);
    settings_add_source(lowering, statement->source);
    settings_add(lowering, lowering_string(lowering, "%s.for", setting),
                 lowering->fields[field].name);
    statement->solve->name =
        lowering_keep(lowering, lowering_string(lowering, "'%.80s' in %s",
                                                lowering->fields[field].name, setting));
    add_vectors(lowering, field, statement->solve);
    return bind_limits(lowering, written, setting, statement->solve);
}
