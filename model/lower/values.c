#include "model/lower/values.h"

#include "model/lower/items.h"
#include "model/lower/translate.h"

#include <math.h>

bool values_available(const Lowering *lowering, const Symbol *symbol) {
    if (symbol->kind == SYMBOL_INDEX) // an array has its own, whatever the grid
        return true;
    if (symbols_on_missing_axis(lowering, symbol))
        return false;
    switch (symbol->kind) {
    case SYMBOL_RECORD:
    case SYMBOL_RESERVED: return false;
    case SYMBOL_PARAMETER:
    case SYMBOL_RANGE:
    case SYMBOL_FUNCTION:
    case SYMBOL_DEFINITION:
    case SYMBOL_ARRAY:
    case SYMBOL_SIZE:
    case SYMBOL_SPACING:
    case SYMBOL_DT:
    case SYMBOL_PI: return true;
    default: return lowering->grid_known;
    }
}

static Status assign_positive(Lowering *lowering, const Symbol *symbol, double *value) {
    TRY(translate_constant(lowering, symbol->source, value));
    return site_check_positive(lowering, symbol->source, *value);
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
    return site_check_positive(lowering, symbol->source, *spacing);
}

static Status assign_constant(Lowering *lowering, const Symbol *symbol, double *value) {
    Program *program = lowering->program;
    switch (symbol->kind) {
    case SYMBOL_SIZE:
        TRY(translate_constant(lowering, symbol->source, value));
        TRY(site_check_whole(lowering, symbol->source, NOWHERE, "the size", *value, 1,
                             LARGEST_WHOLE, &program->grid.size[symbol->index]));
        *value = (double)program->grid.size[symbol->index];
        return STATUS_OK;
    case SYMBOL_SPACING:
        if (symbol->source)
            TRY(assign_spacing(lowering, symbol, &program->grid.spacing[symbol->index]));
        *value = program->grid.spacing[symbol->index];
        return STATUS_OK;
    case SYMBOL_RANGE: {
        int64_t size = 0;
        TRY(translate_constant(lowering, symbol->source, value));
        TRY(site_check_whole(lowering, symbol->source, NOWHERE, "the size", *value, 1,
                             LARGEST_WHOLE, &size));
        *value = (double)size;
        return STATUS_OK;
    }
    case SYMBOL_PI: *value = M_PI; return STATUS_OK;
    default: return translate_constant(lowering, symbol->source, value);
    }
}

static ExprId interior(Expressions *expressions) {
    const Grid *grid = expressions->grid;
    ExprId inside = NO_NODE;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        if (!grid_has_rim(grid, axis))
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
        Restriction restriction = restriction_sample;
        restriction.series_before = symbol->index;
        TRY(translate_source(lowering, symbol->source, &restriction, &value));
    } else if (symbol->saved) {
        value = expression_add(&lowering->expressions,
                               (Node){.op = (Op)EXPR_SCALAR,
                                      .slot = lowering_find_saved_scalar(lowering, symbol->saved)});
    } else {
        value = standard_series(&lowering->expressions, symbol->index);
    }
    symbol->value = expression_add(&lowering->expressions, (Node){.op = (Op)EXPR_MARK,
                                                                  .operand = {value},
                                                                  .slot = USES_SERIES,
                                                                  .integer = symbol->index + 1});
    return STATUS_OK;
}

// Until the grid is known, dt is bound only for a constant that needs it.
static Status assign_dt(Lowering *lowering, Symbol *symbol) {
    Expressions *expressions = &lowering->expressions;
    Schedule *schedule = &lowering->program->schedule;
    const Source *source = symbol->source;
    ExprId formula = NO_NODE;
    if (source && lowering->grid_known)
        TRY(translate_uniform(lowering, source, source->count - 1, &restriction_step, "time.dt",
                              &formula));
    if (!formula || expression_is_constant(expressions, formula)) {
        if (source)
            TRY(assign_positive(lowering, symbol, &schedule->dt));
        symbol->value = expression_number(expressions, schedule->dt);
        return STATUS_OK;
    }
    lowering->dt_formula = (Root){.expression = formula, .source = source};
    schedule->dt = 0;
    schedule->dt_every = 1;
    schedule->dt_reads_state = expression_uses(expressions, formula, USES_SCALAR);
    symbol->value = expression_add(expressions, (Node){.op = (Op)EXPR_DT, .integer = 1});
    return STATUS_OK;
}

static Node scalar_leaf(const Lowering *lowering, const Symbol *symbol) {
    int number = symbol->index - SERIES_PER_FIELD * lowering->model->field_count;
    return (Node){
        .op = (Op)EXPR_SCALAR, .slot = TIME_SCALARS + number, .integer = symbol->index + 1};
}

static Status assign_plain(Lowering *lowering, Symbol *symbol) {
    Expressions *expressions = &lowering->expressions;
    Node node = {.op = OP_CONSTANT};
    switch (symbol->kind) {
    case SYMBOL_DEFINITION:
        return translate_source(lowering, symbol->source, &restriction_definition, &symbol->value);
    case SYMBOL_FUNCTION: return items_check(lowering, symbol->source, symbol->source->count - 1);
    case SYMBOL_ARRAY:
    case SYMBOL_FAMILY:
    case SYMBOL_POINTS: return STATUS_OK;
    case SYMBOL_DT: return assign_dt(lowering, symbol);
    case SYMBOL_SCALAR: node = scalar_leaf(lowering, symbol); break;
    case SYMBOL_SERIES: return assign_series(lowering, symbol);
    case SYMBOL_INTERIOR: symbol->value = interior(expressions); return STATUS_OK;
    case SYMBOL_FIELD: node = (Node){.op = (Op)EXPR_FIELD, .slot = symbol->index}; break;
    case SYMBOL_COORDINATE: node = (Node){.op = (Op)EXPR_COORDINATE, .slot = symbol->index}; break;
    case SYMBOL_INDEX: node = (Node){.op = OP_INDEX, .slot = symbol->index}; break;
    case SYMBOL_POINT: node.op = (Op)EXPR_POINT; break;
    case SYMBOL_TIME: node.op = (Op)EXPR_TIME; break;
    case SYMBOL_STEP: node.op = OP_STEP; break;
    default: TRY(assign_constant(lowering, symbol, &node.real));
    }
    symbol->value = expression_add(expressions, node);
    return STATUS_OK;
}

// `time.dt = "tau"` gives the step another name. But a parameter that the grid or a rate may use is
// a quantity of its own, which a smaller step would leave as it is. The grid is resolved first.
static bool stands_for_dt(const Lowering *lowering, const Symbol *symbol) {
    char last_spacing[] = {'d', axis_letter(lowering->program->grid.dimensions - 1), '\0'};
    const Source *dt = symbols_named(lowering, "dt")->source;
    return symbol->kind == SYMBOL_PARAMETER && symbols_named(lowering, last_spacing)->resolved &&
           lowering->model->equations.count == 0 && dt && dt->count == 1 &&
           symbols_needed_by(lowering, dt, 0) == symbol;
}

static bool is_function_of_dt(const Lowering *lowering, const Symbol *symbol) {
    return symbol->kind == SYMBOL_FUNCTION &&
           translate_uses_dt(lowering, symbol->source, symbol->source->count - 1);
}

Status values_assign(Lowering *lowering, Symbol *symbol) {
    TRY(assign_plain(lowering, symbol));
    symbol->symbolic = symbol->value;
    if (schedule_varies(&lowering->program->schedule)) // then dt is a variable anyway
        return STATUS_OK;
    if (symbol->kind == SYMBOL_DT || stands_for_dt(lowering, symbol) ||
        is_function_of_dt(lowering, symbol))
        symbol->symbolic = expression_add(&lowering->expressions, (Node){.op = (Op)EXPR_DT});
    else if (symbol->kind == SYMBOL_PARAMETER || symbol->kind == SYMBOL_DEFINITION)
        symbol->symbolic =
            translate_symbolic(lowering, symbol->source, symbol->source->count - 1, symbol->value);
    return STATUS_OK;
}
