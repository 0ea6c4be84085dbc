#include "model/lower/values.h"

#include "model/lower/bind.h"
#include "model/lower/calls.h"

#include <math.h>
#include <string.h>

static bool on_missing_axis(const Lowering *lowering, const Symbol *symbol) {
    return symbol->kind >= SYMBOL_SIZE && symbol->kind <= SYMBOL_INDEX &&
           symbol->index >= lowering->program->grid.dimensions;
}

bool values_available(const Lowering *lowering, const Symbol *symbol) {
    if (on_missing_axis(lowering, symbol))
        return false;
    switch (symbol->kind) {
    case SYMBOL_ARRAY:
    case SYMBOL_RESERVED: return false;
    case SYMBOL_PARAMETER:
    case SYMBOL_DEFINITION:
    case SYMBOL_SIZE:
    case SYMBOL_SPACING:
    case SYMBOL_DT:
    case SYMBOL_PI: return true;
    default: return lowering->grid_known;
    }
}

static Status assign_positive(Lowering *lowering, const Symbol *symbol, double *value) {
    TRY(bind_resolved_constant(lowering, symbol->source, value));
    return bind_check_positive(lowering, symbol->source, *value);
}

static Status assign_spacing(Lowering *lowering, const Symbol *symbol, double *spacing) {
    const Grid *grid = &lowering->program->grid;
    TRY(assign_positive(lowering, symbol, spacing));
    if (!symbol->needs)
        return STATUS_OK;
    int axis = symbol->index;
    int64_t intervals = grid->size[axis] - (grid->node_centred && !grid->periodic[axis]);
    if (intervals == 0)
        return source_error(symbol->source, NOWHERE, lowering->error,
                            "a single node along %c spans no length: give grid.spacing instead",
                            axis_letter(axis));
    *spacing /= (double)intervals;
    return bind_check_positive(lowering, symbol->source, *spacing);
}

static Status assign_constant(Lowering *lowering, const Symbol *symbol, double *value) {
    Program *program = lowering->program;
    switch (symbol->kind) {
    case SYMBOL_SIZE:
        TRY(bind_resolved_constant(lowering, symbol->source, value));
        TRY(bind_check_whole(lowering, symbol->source, NOWHERE, "the size", *value, 1,
                             LARGEST_WHOLE, &program->grid.size[symbol->index]));
        *value = (double)program->grid.size[symbol->index];
        return STATUS_OK;
    case SYMBOL_SPACING:
        if (symbol->source)
            TRY(assign_spacing(lowering, symbol, &program->grid.spacing[symbol->index]));
        *value = program->grid.spacing[symbol->index];
        return STATUS_OK;
    case SYMBOL_DT:
        if (symbol->source)
            TRY(assign_positive(lowering, symbol, &program->schedule.dt));
        *value = program->schedule.dt;
        return STATUS_OK;
    case SYMBOL_PI: *value = M_PI; return STATUS_OK;
    default: return bind_resolved_constant(lowering, symbol->source, value);
    }
}

static ExprId interior(Expressions *expressions) {
    const Grid *grid = expressions->grid;
    ExprId inside = NO_NODE;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (grid->periodic[axis])
            continue;
        ExprId index = expression_add(expressions, (Node){.op = OP_INDEX, .slot = axis});
        ExprId last = expression_number(expressions, (double)grid->size[axis] - 1);
        ExprId low =
            expression_binary(expressions, OP_LESS, expression_number(expressions, 0), index);
        ExprId high = expression_binary(expressions, OP_LESS, index, last);
        ExprId both = expression_binary(expressions, OP_AND, low, high);
        inside = inside ? expression_binary(expressions, OP_AND, inside, both) : both;
    }
    return expression_mark(expressions, inside ? inside : expression_number(expressions, 1),
                           USES_GRID);
}

static ExprId standard_series(Expressions *expressions, int index) {
    ExprId field = expression_field(expressions, index / SERIES_PER_FIELD);
    switch (index % SERIES_PER_FIELD) {
    case SERIES_MIN: return expression_reduce(expressions, REDUCE_MIN, REGION_GRID, field);
    case SERIES_MAX: return expression_reduce(expressions, REDUCE_MAX, REGION_GRID, field);
    case SERIES_MEAN: return expression_mean(expressions, field);
    default: return expression_reduce(expressions, REDUCE_MIN, REGION_DIAGONAL, field);
    }
}

static Status assign_series(Lowering *lowering, Symbol *symbol) {
    ExprId value = NO_NODE;
    if (symbol->source) {
        Purpose purpose = purpose_sample;
        purpose.series_before = symbol->index;
        TRY(bind_resolved(lowering, symbol->source, &purpose, &value));
    } else {
        value = standard_series(&lowering->expressions, symbol->index);
    }
    symbol->value = expression_add(&lowering->expressions, (Node){.op = (Op)EXPR_MARK,
                                                                  .operand = {value},
                                                                  .slot = USES_SERIES,
                                                                  .integer = symbol->index + 1});
    return STATUS_OK;
}

Status values_assign(Lowering *lowering, Symbol *symbol) {
    Expressions *expressions = &lowering->expressions;
    Node node = {.op = OP_CONSTANT};
    switch (symbol->kind) {
    case SYMBOL_DEFINITION:
        return bind_resolved(lowering, symbol->source, &purpose_definition, &symbol->value);
    case SYMBOL_SERIES: return assign_series(lowering, symbol);
    case SYMBOL_INTERIOR: symbol->value = interior(expressions); return STATUS_OK;
    case SYMBOL_FIELD: node = (Node){.op = (Op)EXPR_FIELD, .slot = symbol->index}; break;
    case SYMBOL_COORDINATE: node = (Node){.op = (Op)EXPR_COORDINATE, .slot = symbol->index}; break;
    case SYMBOL_INDEX: node = (Node){.op = OP_INDEX, .slot = symbol->index}; break;
    case SYMBOL_TIME: node.op = (Op)EXPR_TIME; break;
    case SYMBOL_STEP: node.op = OP_STEP; break;
    default: TRY(assign_constant(lowering, symbol, &node.real));
    }
    symbol->value = expression_add(expressions, node);
    return STATUS_OK;
}

Status values_bind(Lowering *lowering, const Source *source, int at, ExprId *value) {
    const Item *item = &source->items[at];
    Symbol *symbol = NULL;
    TRY(symbols_look_up(lowering, source, item, &symbol));
    *value = symbol->value;
    if (on_missing_axis(lowering, symbol))
        return bind_missing_axis(lowering, source, item, symbol->index);
    if (symbol->resolved)
        return STATUS_OK;
    if (symbol->kind == SYMBOL_ARRAY)
        return source_error(source, item->at, lowering->error,
                            "'%.80s' is an array, which only correlate(e, array), "
                            "convolve(e, array) and matmul can use",
                            symbol->name);
    return bind_needs_constant(lowering, source, item);
}

const char *values_advise(Lowering *lowering, const char *word) {
    static const char *const habits[][2] = {{"time", "; the time is t"},
                                            {"e", "; Euler's number is exp(1)"},
                                            {"true", "; write 1 for true"},
                                            {"false", "; write 0 for false"},
                                            {"i", "; the indices are ix, iy and iz"},
                                            {"not", "; write !"}};
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (strcmp(word, habits[i][0]) == 0)
            return habits[i][1];
    if (calls_exists(word))
        return lowering_string(lowering, "; the function is called as %s(...)", word);
    return symbols_suggest(lowering, word, (1U << SYMBOL_RESERVED) - 1);
}
