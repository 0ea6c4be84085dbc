#include "model/lower/statement.h"

#include "model/lower/arrays.h"
#include "model/lower/bind.h"
#include "model/lower/inputs.h"
#include "model/lower/settings.h"
#include "model/lower/symbols.h"

static Status bind_target(Lowering *lowering, Statement *statement, int at) {
    const Source *source = statement->source;
    const Item *item = &source->items[at];
    const Symbol *symbol = symbols_find(lowering, source->text + item->at, (size_t)item->length);
    if (!symbol) {
        const char *word = lowering_string(lowering, "%.*s", SPELLING(source, item));
        const char *nearest = symbols_suggest(lowering, word, 1U << SYMBOL_FIELD);
        return source_error(source, item->at, lowering->error, "unknown field '%s'%s", word,
                            *nearest ? nearest : "; declare it in fields");
    }
    if (symbol->kind != SYMBOL_FIELD)
        return source_error(source, item->at, lowering->error,
                            "'%.80s' is %s, and only a field can be assigned", symbol->name,
                            symbol_kind_words(symbol));
    for (int earlier = 0; earlier < at; earlier++)
        if (statement->fields[earlier] == symbol->index)
            return source_error(source, item->at, lowering->error,
                                "'%.80s' is assigned twice in one statement", symbol->name);
    statement->fields[at] = symbol->index;
    fields_add(&lowering->assigned, symbol->index);
    return STATUS_OK;
}

static Status bind_factor(Lowering *lowering, const Source *source, const Item *item,
                          Factor *factor, Shape *shape) {
    Symbol *symbol = NULL;
    if (item->kind == ITEM_NAME)
        TRY(symbols_look_up(lowering, source, item, &symbol));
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

static bool is_whole_matmul(const Source *source, Form form) {
    const Item *last = &source->items[source->count - 1];
    return form == FORM_ASSIGNMENT && source->target_count == 1 && !source->has_condition &&
           last->kind == ITEM_CALL && last->operand_count == 2 &&
           source_spells(source, last, "matmul");
}

static Status bind_values(Lowering *lowering, Statement *statement) {
    const Source *source = statement->source;
    Expressions *expressions = &lowering->expressions;
    int roots[MOST_FIELDS + 1];
    source_operands(source, source->count, statement->count + source->has_condition, roots);
    TRY(bind_names(lowering, source));
    for (int i = 0; i < statement->count; i++)
        TRY(translate_part(lowering, source, roots[i], &restriction_step, &statement->values[i]));
    if (source->has_condition)
        TRY(translate_part(lowering, source, roots[statement->count], &restriction_step,
                           &statement->condition));
    statement->written_condition = statement->condition;
    bool decouples = false;
    for (int i = 0; i < statement->count; i++) {
        statement->written[i] = statement->values[i];
        statement->symbolic[i] =
            translate_symbolic(lowering, source, roots[i], statement->values[i]);
        decouples |= expression_uses(expressions, statement_root(lowering, statement, i).expression,
                                     USES_DECOUPLING);
    }
    if (decouples)
        source_warn(source, NOWHERE, lowering->notes,
                    "a first derivative of a first derivative along one axis decouples odd and "
                    "even cells; use d2dx2, or the flux form (f - f[-1]) / dx with "
                    "f = k * (u[1] - u) / dx");
    return STATUS_OK;
}

Status statement_bind(Lowering *lowering, const Formula *formula, const char *setting, Form form,
                      Statement *statement) {
    TRY(lowering_parse(lowering, formula, setting, form, &statement->source));
    size_t count = (size_t)(statement->count = statement->source->target_count);
    statement->fields = arena_new(&lowering->scratch, count, sizeof *statement->fields);
    statement->values = arena_new(&lowering->scratch, count, sizeof *statement->values);
    statement->written = arena_new(&lowering->scratch, count, sizeof *statement->written);
    statement->symbolic = arena_new(&lowering->scratch, count, sizeof *statement->symbolic);
    for (int i = 0; i < statement->count; i++)
        TRY(bind_target(lowering, statement, i));
    settings_add_source(lowering, statement->source);
    return is_whole_matmul(statement->source, form) ? bind_matmul(lowering, statement)
                                                    : bind_values(lowering, statement);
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
