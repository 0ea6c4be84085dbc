#include "model/lower/statement.h"

#include "model/lower/arrays.h"
#include "model/lower/bind.h"
#include "model/lower/inputs.h"
#include "model/lower/settings.h"
#include "model/lower/symbols.h"

// One target, or one member of it, with the indices that it binds.
typedef struct {
    int field;
    int part; // which of the written targets
    const Binding *bindings;
} Target;

// A statement while it is being bound.
typedef struct {
    Lowering *lowering;
    const Source *source;
    int *roots; // of its targets, values and condition
    Target targets[MOST_FIELDS];
    int count;
    FieldSet assigned;
    Statement *statement;
    Form form;
} Parts;

static Status check_target(Lowering *lowering, const Source *source, const Item *item) {
    const Symbol *symbol = symbols_find(lowering, source->text + item->at, (size_t)item->length);
    if (!symbol) {
        const char *word = lowering_string(lowering, "%.*s", SPELLING(source, item));
        const char *nearest = symbols_suggest(
            lowering, word, 1U << SYMBOL_FIELD | 1U << SYMBOL_FAMILY | 1U << SYMBOL_SCALAR);
        return source_error(source, item->at, lowering->error, "unknown field '%s'%s", word,
                            *nearest ? nearest : "; declare it in fields or scalars");
    }
    if (symbol->kind != SYMBOL_FIELD && symbol->kind != SYMBOL_FAMILY &&
        symbol->kind != SYMBOL_SCALAR)
        return source_error(source, item->at, lowering->error,
                            "'%.80s' is %s, and only a field or a scalar can be assigned",
                            symbol->name, symbol_kind_words(symbol));
    return STATUS_OK;
}

static Status refuse_second(const Parts *parts, int part, const char *name) {
    return source_error(parts->source, parts->source->items[parts->roots[part]].at,
                        parts->lowering->error, "'%.80s' is assigned twice in one statement", name);
}

// Where the condition fails, a scalar keeps its value, and so its rate is 0.
static Status add_scalar(Parts *parts, int part, ExprId target) {
    Lowering *lowering = parts->lowering;
    Expressions *expressions = &lowering->expressions;
    const Source *source = parts->source;
    Statement *statement = parts->statement;
    int scalar = expression_node(expressions, target).slot;
    const char *name = lowering->saved[scalar - TIME_SCALARS].name;
    for (int i = 0; i < statement->scalar_count; i++)
        if (statement->scalars[i].scalar == scalar)
            return refuse_second(parts, part, name);
    const char *what = lowering_string(lowering, "the scalar '%.80s'", name);
    ExprId value = NO_NODE, condition = NO_NODE;
    TRY(translate_uniform(lowering, source, parts->roots[source->target_count + part],
                          &restriction_step, what, &value));
    if (source->has_condition) {
        TRY(translate_uniform(lowering, source, source->count - 1, &restriction_step, what,
                              &condition));
        ExprId otherwise = parts->form == FORM_RATE ? expression_number(expressions, 0) : target;
        value = expression_apply(expressions, OP_SELECT, condition, value, otherwise);
    }
    statement->scalars[statement->scalar_count++] =
        (ScalarTarget){scalar, {.expression = value, .source = source}};
    return STATUS_OK;
}

static Status add_target(Parts *parts, int part, const Binding *bindings) {
    Lowering *lowering = parts->lowering;
    ExprId target = NO_NODE;
    lowering->bindings = bindings;
    TRY(translate_part(lowering, parts->source, parts->roots[part], &restriction_definition,
                       &target));
    lowering->bindings = NULL;
    if ((int)expression_node(&lowering->expressions, target).op == EXPR_SCALAR)
        return add_scalar(parts, part, target);
    int field = expression_node(&lowering->expressions, target).slot;
    if (fields_have(parts->assigned, field))
        return refuse_second(parts, part, lowering->fields[field].name);
    fields_add(&parts->assigned, field);
    parts->targets[parts->count++] = (Target){field, part, bindings};
    return STATUS_OK;
}

// The first index that stands alone in a target's braces and is not bound yet, or NULL.
static const Symbol *find_free_index(const Parts *parts, int root, const Binding *bindings) {
    const Item *items = parts->source->items;
    const Symbol *found = NULL;
    for (int at = root - 1; at > items[root].first; at = items[at].first - 1) {
        const Symbol *symbol = items[at].kind == ITEM_NAME
                                   ? symbols_needed_by(parts->lowering, parts->source, at)
                                   : NULL;
        if (symbol && symbol->kind == SYMBOL_RANGE && !binding_find(bindings, symbol->index))
            found = symbol;
    }
    return found;
}

// An index that is too large fails at the first member that the family lacks.
static Status add_members(Parts *parts, int part, const Binding *bindings) {
    Lowering *lowering = parts->lowering;
    int root = parts->roots[part];
    const Symbol *index = parts->source->items[root].operand_count <= MOST_ARGUMENTS
                              ? find_free_index(parts, root, bindings)
                              : NULL;
    if (!index)
        return add_target(parts, part, bindings);
    double size = expression_node(&lowering->expressions, index->value).real;
    for (int64_t value = 0; (double)value < size; value++)
        TRY(add_members(parts, part,
                        arena_copy(&lowering->scratch, &(Binding){index->index, value, bindings}, 1,
                                   sizeof(Binding))));
    return STATUS_OK;
}

static Status bind_factor(Lowering *lowering, const Source *source, const Item *item,
                          Factor *factor, Shape *shape) {
    Symbol *symbol = NULL;
    if (item->kind == ITEM_NAME)
        TRY(symbols_look_up(lowering, source, item, &symbol));
    ExprId entry = NO_NODE;
    if (item->kind == ITEM_ENTRY)
        TRY(translate_part(lowering, source, (int)(item - source->items), &restriction_step,
                           &entry));
    Node member = expression_node(&lowering->expressions, entry);
    if ((int)member.op == EXPR_FIELD)
        symbol = symbols_named(lowering, lowering->fields[member.slot].name);
    if (!symbol || (symbol->kind != SYMBOL_FIELD && symbol->kind != SYMBOL_ARRAY))
        return source_error(source, item->at, lowering->error,
                            "each side of matmul must be the name of a field or an array");
    *factor = (Factor){symbol->kind == SYMBOL_FIELD, symbol->index};
    *shape = factor->is_field ? inputs_grid_shape(&lowering->program->grid)
                              : *arrays_shape(lowering, symbol->index);
    if (shape->size[2] > 1)
        return source_error(source, item->at, lowering->error,
                            "matmul needs 2D factors, but the shape of '%.80s' is %s", symbol->name,
                            inputs_shape_words(lowering, shape));
    return STATUS_OK;
}

static Status bind_matmul(Lowering *lowering, Statement *statement) {
    const Source *source = statement->source;
    const Item *call = &source->items[source->count - 1];
    Shape grid = inputs_grid_shape(&lowering->program->grid), shapes[2];
    if (statement->count > 1)
        return source_error(source, call->at, lowering->error,
                            "matmul sets one field: write a statement for each member");
    if (grid.dimensions != 2)
        return source_error(source, call->at, lowering->error, "matmul needs a 2D grid");
    int items[2];
    Factor factors[2];
    source_operands(source, source->count - 1, 2, items);
    for (int i = 0; i < 2; i++)
        TRY(bind_factor(lowering, source, &source->items[items[i]], &factors[i], &shapes[i]));
    if (shapes[0].size[0] != shapes[1].size[1] || shapes[0].size[1] != grid.size[1] ||
        shapes[1].size[0] != grid.size[0])
        return source_error(source, call->at, lowering->error,
                            "the factors' shapes are %s and %s, which do not multiply to the "
                            "grid's shape, %s",
                            inputs_shape_words(lowering, &shapes[0]),
                            inputs_shape_words(lowering, &shapes[1]),
                            inputs_shape_words(lowering, &grid));
    for (int i = 0; i < 2; i++)
        if (!factors[i].is_field)
            TRY(arrays_matrix(lowering, factors[i].index, &factors[i].index));
    statement->is_matmul = true;
    statement->matmul =
        (Stage){.kind = STAGE_MATMUL,
                .matmul = {statement->fields[0], factors[0], factors[1], shapes[0].size[0]}};
    return STATUS_OK;
}

static bool is_whole_matmul(const Lowering *lowering, const Source *source, Form form) {
    const Item *last = &source->items[source->count - 1];
    return form == FORM_ASSIGNMENT && source->target_count == 1 && !source->has_condition &&
           !symbols_called(lowering, source, last) && last->kind == ITEM_CALL &&
           last->operand_count == 2 && source_spells(source, last, "matmul");
}

// The targets share the statement's condition, unless their indices make it differ. Then each of
// an assignment's values takes in its own.
static void settle_conditions(Lowering *lowering, Statement *statement) {
    Expressions *expressions = &lowering->expressions;
    bool shared = true;
    for (int i = 0; i < statement->count; i++)
        shared &= statement->conditions[i] == statement->conditions[0];
    statement->condition = statement->written_condition =
        shared ? statement->conditions[0] : NO_NODE;
    for (int i = 0; i < statement->count && !shared; i++) {
        ExprId condition = statement->conditions[i],
               old = expression_field(expressions, statement->fields[i]);
        statement->values[i] = statement->written[i] =
            expression_apply(expressions, OP_SELECT, condition, statement->values[i], old);
        statement->symbolic[i] =
            expression_apply(expressions, OP_SELECT, condition, statement->symbolic[i], old);
    }
}

static Status bind_value(const Parts *parts, Statement *statement, int number) {
    Lowering *lowering = parts->lowering;
    const Source *source = parts->source;
    const Target *target = &parts->targets[number];
    int root = parts->roots[source->target_count + target->part];
    lowering->bindings = target->bindings;
    TRY(translate_part(lowering, source, root, &restriction_step, &statement->values[number]));
    statement->written[number] = statement->values[number];
    statement->symbolic[number] =
        translate_symbolic(lowering, source, root, statement->values[number]);
    if (number > 0 && target->bindings == target[-1].bindings)
        statement->conditions[number] = statement->conditions[number - 1];
    else if (source->has_condition)
        TRY(translate_source(lowering, source, &restriction_step, &statement->conditions[number]));
    lowering->bindings = NULL;
    return STATUS_OK;
}

static Status bind_values(const Parts *parts, Form form, Statement *statement) {
    Lowering *lowering = parts->lowering;
    const Source *source = statement->source;
    bool decouples = false;
    for (int i = 0; i < statement->count; i++) {
        TRY(bind_value(parts, statement, i));
        Statement own = statement_member(statement, i);
        decouples |= expression_uses(&lowering->expressions,
                                     statement_root(lowering, &own, 0).expression, USES_DECOUPLING);
    }
    if (form != FORM_RATE)
        settle_conditions(lowering, statement);
    if (decouples)
        source_warn(source, NOWHERE, lowering->notes,
                    "a first derivative of a first derivative along one axis decouples odd and "
                    "even cells; use d2dx2, or the flux form backward(k * forward(u, 0), 0)");
    return STATUS_OK;
}

Status statement_bind(Lowering *lowering, const Formula *formula, const char *setting, Form form,
                      Statement *statement) {
    TRY(lowering_parse(lowering, formula, setting, form, &statement->source));
    const Source *source = statement->source;
    int root_count = 2 * source->target_count + source->has_condition;
    Parts parts = {lowering, source,
                   .roots = arena_new(&lowering->scratch, (size_t)root_count, sizeof(int)),
                   .statement = statement, .form = form};
    statement->scalars =
        arena_new(&lowering->scratch, (size_t)source->target_count, sizeof(ScalarTarget));
    source_operands(source, source->count, root_count, parts.roots);
    for (int i = 0; i < source->target_count; i++)
        TRY(check_target(lowering, source, &source->items[parts.roots[i]]));
    TRY(bind_names(lowering, source));
    for (int i = 0; i < source->target_count; i++)
        TRY(add_members(&parts, i, NULL));
    size_t count = (size_t)(statement->count = parts.count);
    statement->fields = arena_new(&lowering->scratch, count, sizeof *statement->fields);
    statement->values = arena_new(&lowering->scratch, count, sizeof *statement->values);
    statement->written = arena_new(&lowering->scratch, count, sizeof *statement->written);
    statement->symbolic = arena_new(&lowering->scratch, count, sizeof *statement->symbolic);
    statement->conditions = arena_new(&lowering->scratch, count, sizeof *statement->conditions);
    for (int i = 0; i < parts.count; i++)
        statement->fields[i] = parts.targets[i].field;
    fields_join(&lowering->assigned, parts.assigned);
    settings_add_source(lowering, source);
    if (count == 0)
        return STATUS_OK;
    return is_whole_matmul(lowering, source, form) ? bind_matmul(lowering, statement)
                                                   : bind_values(&parts, form, statement);
}

Statement statement_member(const Statement *statement, int target) {
    Statement own = *statement;
    own.count = 1;
    own.fields += target;
    own.values += target;
    own.written += target;
    own.symbolic += target;
    own.conditions += target;
    own.condition = own.written_condition = *own.conditions;
    return own;
}

Root statement_choose(Lowering *lowering, const Statement *statement, ExprId value,
                      ExprId otherwise) {
    if (statement->condition)
        value = expression_apply(&lowering->expressions, OP_SELECT, statement->condition, value,
                                 otherwise);
    return (Root){.expression = value, .source = statement->source};
}

Root statement_root(Lowering *lowering, const Statement *statement, int target) {
    return statement_choose(lowering, statement, statement->values[target],
                            expression_number(&lowering->expressions, 0));
}
