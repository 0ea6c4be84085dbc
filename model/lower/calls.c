#include "model/lower/calls.h"

#include "base/spelling.h"
#include "model/arithmetic.h"
#include "model/lower/arrays.h"
#include "model/lower/differences.h"
#include "model/lower/entries.h"
#include "model/lower/symbols.h"
#include "model/ops.h"

#include <math.h>
#include <string.h>

typedef struct Function Function;

struct Function {
    const char *name;
    int fewest, most; // arguments
    Status (*bind)(const Site *site, const Function *function, ExprId *value);
    int a, b; // for `bind`
};

static Status bind_plain(const Site *site, const Function *function, ExprId *value) {
    *value = expression_binary(&site->lowering->expressions, function->a, site->operands[0],
                               site->operands[1]);
    return STATUS_OK;
}

static Status bind_clamp(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    Expressions *expressions = &site->lowering->expressions;
    ExprId raised = expression_binary(expressions, OP_MAX, site->operands[0], site->operands[1]);
    *value = expression_binary(expressions, OP_MIN, raised, site->operands[2]);
    return STATUS_OK;
}

static Status bind_noise(const Site *site, const Function *function, ExprId *value) {
    uint64_t stream = 0; // one for each value of the bound indices
    for (const Binding *bound = site->lowering->bindings; bound; bound = bound->outer)
        stream = cusim_philox(stream, (uint64_t)bound->value, 1).low;
    uint64_t key = cusim_philox(site->lowering->seed, (uint64_t)site->item->draw, stream).low;
    *value = expression_add(&site->lowering->expressions,
                            (Node){.op = function->a, .integer = (int64_t)key});
    return STATUS_OK;
}

static Status bind_isnan(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    *value = expression_binary(&site->lowering->expressions, OP_NOT_EQUAL, site->operands[0],
                               site->operands[0]);
    return STATUS_OK;
}

enum { EVERY_AXIS = -1, GIVEN_AXIS = -2 };

// The axis is the function's `b`, or its second argument.
static Status find_axis(const Site *site, const Function *function, int64_t *axis) {
    *axis = function->b;
    if (function->b == GIVEN_AXIS)
        TRY(site_whole(site, 1, "the axis (0 for x, 1 for y, 2 for z)", 0, AXES - 1, axis));
    if (*axis >= site->lowering->program->grid.dimensions)
        return site_missing_axis(site->lowering, site->source, site->item, (int)*axis);
    return STATUS_OK;
}

static Status bind_shift(const Site *site, const Function *function, ExprId *value) {
    int64_t axis = 0, cells = 0;
    int32_t offset[AXES] = {0};
    TRY(find_axis(site, function, &axis));
    TRY(site_whole(site, 2, "an offset's reach", -LONGEST_REACH, LONGEST_REACH, &cells));
    offset[axis] = (int32_t)cells;
    return site_shift(site, offset, value);
}

// `a` is the Difference.
static Status bind_derivative(const Site *site, const Function *function, ExprId *value) {
    Lowering *lowering = site->lowering;
    Expressions *expressions = &lowering->expressions;
    int64_t wanted = 0, order = 2;
    TRY(find_axis(site, function, &wanted));
    TRY(site_check_movable(site));
    if (site->item->operand_count == function->most)
        TRY(site_whole(site, function->most - 1, "the order", 2, HIGHEST_ORDER, &order));
    if (order % 2)
        return site_error(site, "the order must be even: 2, 4, and so on up to %d", HIGHEST_ORDER);
    *value = NO_NODE;
    for (int axis = 0; axis < expressions->grid->dimensions; axis++) {
        if (wanted != axis && wanted != EVERY_AXIS)
            continue;
        ExprId part = differences_apply(lowering, function->a, axis, (int)order, site->operands[0]);
        *value = *value ? expression_binary(expressions, OP_ADD, *value, part) : part;
    }
    return STATUS_OK;
}

// The symbol that the first or last argument names, which must be of one kind.
static Status named_argument(const Site *site, int operand, SymbolKind kind, const char *wanted,
                             Symbol **symbol) {
    const Item *item = &site->source->items[site->items[operand]];
    *symbol = symbols_in_argument(site->lowering, site->operands[operand]);
    if (!*symbol && (item->kind != ITEM_NAME || item->argument))
        return site_error(site, "%.*s needs the name of %s as its %s argument",
                          SPELLING(site->source, site->item), wanted, operand ? "last" : "first");
    if (!*symbol)
        TRY(symbols_look_up(site->lowering, site->source, item, symbol));
    if ((*symbol)->kind != kind && !(kind == SYMBOL_SERIES && (*symbol)->kind == SYMBOL_SCALAR))
        return source_error(site->source, item->at, site->lowering->error,
                            "'%.80s' is %s, but %s is needed", (*symbol)->name,
                            symbol_kind_words(*symbol), wanted);
    return STATUS_OK;
}

// `a` tells whether the array is flipped.
static Status bind_filter(const Site *site, const Function *function, ExprId *value) {
    Symbol *array = NULL;
    TRY(named_argument(site, 1, SYMBOL_ARRAY, "an array", &array));
    TRY(site_check_movable(site));
    int slot = 0;
    TRY(arrays_stencil(site, array->index, function->a, &slot));
    *value = expression_stencil(&site->lowering->expressions, slot, site->operands[0]);
    return STATUS_OK;
}

static Status bind_interp(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    Symbol *array = NULL;
    TRY(named_argument(site, 0, SYMBOL_ARRAY, "an array", &array));
    return entries_interpolate(site, array->index, value);
}

static Status bind_previous(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    Symbol *series = NULL;
    TRY(named_argument(site, 0, SYMBOL_SERIES, "a series", &series));
    if (!model_has_own_samples(site->lowering->model))
        return site_error(site, "previous needs an explicit diagnostics.every or "
                                "diagnostics.interval, as it looks back that far");
    *value = expression_add(&site->lowering->expressions,
                            (Node){.op = (Op)EXPR_PREVIOUS, .slot = series->index});
    return STATUS_OK;
}

// `a` is the kind, and `b` the region.
static Status bind_reduction(const Site *site, const Function *function, ExprId *value) {
    Expressions *expressions = &site->lowering->expressions;
    if (site->item->operand_count == 2)
        *value = expression_binary(expressions, function->a == REDUCE_MIN ? OP_MIN : OP_MAX,
                                   site->operands[0], site->operands[1]);
    else if (function->a == REDUCE_SUM)
        *value = expression_sum(expressions, site->operands[0], OP_MULTIPLY, 1);
    else
        *value = expression_reduce(expressions, function->a, function->b, site->operands[0]);
    return STATUS_OK;
}

static Status bind_mean(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    *value = expression_mean(&site->lowering->expressions, site->operands[0]);
    return STATUS_OK;
}

static ExprId trapezoid_weight(Expressions *expressions, int axis) {
    ExprId index = expression_add(expressions, (Node){.op = OP_INDEX, .slot = axis});
    ExprId last = expression_number(expressions, (double)expressions->grid->size[axis] - 1);
    ExprId low = expression_binary(expressions, OP_EQUAL, index, expression_number(expressions, 0));
    ExprId high = expression_binary(expressions, OP_EQUAL, index, last);
    ExprId half = expression_number(expressions, 0.5), one = expression_number(expressions, 1);
    return expression_apply(expressions, OP_SELECT,
                            expression_binary(expressions, OP_OR, low, high), half, one);
}

static Status bind_integral(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    Expressions *expressions = &site->lowering->expressions;
    const Grid *grid = expressions->grid;
    ExprId weighted = site->operands[0];
    double volume = 1;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        volume *= grid->spacing[axis];
        if (grid->node_centred && grid_has_rim(grid, axis))
            weighted = expression_binary(expressions, OP_MULTIPLY, weighted,
                                         trapezoid_weight(expressions, axis));
    }
    *value = expression_sum(expressions, weighted, OP_MULTIPLY, volume);
    return STATUS_OK;
}

static Status bind_probe(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    static const char *const indices[] = {"ix", "ix, iy", "ix, iy, iz"};
    Expressions *expressions = &site->lowering->expressions;
    const Grid *grid = expressions->grid;
    if (site->item->operand_count != 1 + grid->dimensions)
        return site_error(site, "a probe on this %dD grid needs one index for each axis: at(e, %s)",
                          grid->dimensions, indices[grid->dimensions - 1]);
    // The minimum of one cell is that cell, even if it is -0.
    Node node = {.op = (Op)EXPR_REDUCE,
                 .operand = {site->operands[0]},
                 .slot = REGION_CELL,
                 .offset = {REDUCE_MIN}};
    for (int axis = grid->dimensions - 1; axis >= 0; axis--) {
        int64_t index = 0;
        TRY(site_whole(site, 1 + axis, "a probe's index, which cannot lie outside the grid,", 0,
                       grid->size[axis] - 1, &index));
        node.integer = node.integer * grid->size[axis] + index;
    }
    *value = expression_add(expressions, node);
    return STATUS_OK;
}

Status calls_check_points(Lowering *lowering, const PointSet *set) {
    const Grid *grid = &lowering->program->grid;
    TRY(points_check(set, grid, lowering->error));
    if (!set->is_injected)
        return STATUS_OK;
    double terms = (double)set->count * pow(points_width(set), grid->dimensions);
    return lowering_check_memory(lowering, set->place, "injecting these points", 64 * terms);
}

static Status bind_inject(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    Lowering *lowering = site->lowering;
    Expressions *expressions = &lowering->expressions;
    Symbol *name = NULL;
    TRY(named_argument(site, 0, SYMBOL_POINTS, "a set of points", &name));
    if (!lowering->points)
        return site_needs_constant(lowering, site->source, site->item);
    if (expression_uses(expressions, site->operands[1], USES_CELL & ~USES_POINT))
        return source_error(
            site->source, source_start(site->source, site->items[1]), lowering->error,
            "what is injected may use the time, scalars, arrays and ip, but nothing "
            "that differs from cell to cell: multiply inject(...) by that instead");
    PointSet *set = &lowering->points[name->index];
    if (!set->is_injected) {
        set->is_injected = true;
        TRY(calls_check_points(lowering, set));
    }
    *value = expression_add(
        expressions,
        (Node){.op = (Op)EXPR_INJECT, .operand = {site->operands[1]}, .slot = name->index});
    return STATUS_OK;
}

static Status bind_matmul(const Site *site, const Function *function, ExprId *value) {
    (void)function;
    *value = NO_NODE;
    return site_error(site, "matmul must be the whole right side of a statement in update, as in "
                            "c = matmul(a, b), with no where");
}

// Those that are more than one op.
static const Function functions[] = {
    {"clamp", 3, 3, bind_clamp, 0, 0},
    {"isnan", 1, 1, bind_isnan, 0, 0},
    {"uniform", 0, 0, bind_noise, OP_UNIFORM, 0},
    {"normal", 0, 0, bind_noise, OP_NORMAL, 0},
    {"ddx", 1, 2, bind_derivative, DIFFERENCE_FIRST, 0},
    {"ddy", 1, 2, bind_derivative, DIFFERENCE_FIRST, 1},
    {"ddz", 1, 2, bind_derivative, DIFFERENCE_FIRST, 2},
    {"d2dx2", 1, 2, bind_derivative, DIFFERENCE_SECOND, 0},
    {"d2dy2", 1, 2, bind_derivative, DIFFERENCE_SECOND, 1},
    {"d2dz2", 1, 2, bind_derivative, DIFFERENCE_SECOND, 2},
    {"laplacian", 1, 2, bind_derivative, DIFFERENCE_SECOND, EVERY_AXIS},
    {"deriv", 2, 3, bind_derivative, DIFFERENCE_FIRST, GIVEN_AXIS},
    {"deriv2", 2, 3, bind_derivative, DIFFERENCE_SECOND, GIVEN_AXIS},
    {"forward", 2, 3, bind_derivative, DIFFERENCE_FORWARD, GIVEN_AXIS},
    {"backward", 2, 3, bind_derivative, DIFFERENCE_BACKWARD, GIVEN_AXIS},
    {"shift", 3, 3, bind_shift, 0, GIVEN_AXIS},
    {"correlate", 2, 2, bind_filter, false, 0},
    {"convolve", 2, 2, bind_filter, true, 0},
    {"interp", 2, 1 + AXES, bind_interp, 0, 0},
    {"matmul", 2, 2, bind_matmul, 0, 0},
    {"min", 1, 2, bind_reduction, REDUCE_MIN, REGION_GRID},
    {"max", 1, 2, bind_reduction, REDUCE_MAX, REGION_GRID},
    {"sum", 1, 1, bind_reduction, REDUCE_SUM, REGION_GRID},
    {"diag_min", 1, 1, bind_reduction, REDUCE_MIN, REGION_DIAGONAL},
    {"diag_max", 1, 1, bind_reduction, REDUCE_MAX, REGION_DIAGONAL},
    {"mean", 1, 1, bind_mean, 0, 0},
    {"integral", 1, 1, bind_integral, 0, 0},
    {"at", 1, 1 + AXES, bind_probe, 0, 0},
    {"inject", 2, 2, bind_inject, 0, 0},
    {"previous", 1, 1, bind_previous, 0, 0},
};

enum { FUNCTION_COUNT = OP_COUNT + COUNT_OF(functions) };

// The ops come first. One that a config cannot call has no name.
static Function function_at(int index) {
    if (index >= OP_COUNT)
        return functions[index - OP_COUNT];
    const OpInfo *info = op_info((Op)index);
    return (Function){info->name, info->arity, info->arity, bind_plain, index, 0};
}

static bool find(const char *name, size_t length, Function *function) {
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        *function = function_at(i);
        if (function->name && strncmp(function->name, name, length) == 0 && !function->name[length])
            return true;
    }
    return false;
}

bool calls_exists(const Source *source, const Item *name) {
    Function function;
    return find(source->text + name->at, (size_t)name->length, &function);
}

bool calls_takes_name(const Lowering *lowering, const Source *source, int at) {
    int parent = source->items[at].parent;
    const Item *call = &source->items[parent];
    if (!parent || call->kind != ITEM_CALL || symbols_called(lowering, source, call))
        return false;
    Function function;
    return !find(source->text + call->at, (size_t)call->length, &function) ||
           function.bind == bind_matmul || function.bind == bind_previous;
}

static Status report_unknown(const Site *site) {
    static const char *const synonyms[][2] = {
        {"ln", "log"},        {"rand", "uniform"}, {"random", "uniform"}, {"randn", "normal"},
        {"minimum", "min"},   {"maximum", "max"},  {"clip", "clamp"},     {"fmod", "mod"},
        {"arctan2", "atan2"}, {"arctan", "atan"},  {"arcsin", "asin"},    {"arccos", "acos"},
        {"power", "pow"},     {"average", "mean"}, {"lap", "laplacian"},  {"del2", "laplacian"},
        {"conv", "convolve"}, {"grad", "ddx"}};
    const char *word = lowering_string(site->lowering, "%.*s", SPELLING(site->source, site->item));
    const Symbol *symbol = symbols_named(site->lowering, word);
    if (symbol)
        return site_error(site,
                          "'%s' is %s, not a function: a product needs *, a neighbour square "
                          "brackets, and an index braces",
                          word, symbol_kind_words(symbol));
    Spelling spelling = {.word = word};
    for (int i = 0; i < FUNCTION_COUNT; i++)
        if (function_at(i).name)
            spelling_consider(&spelling, function_at(i).name);
    int count = 0;
    const Symbol *own = symbols_of_kind(site->lowering, SYMBOL_FUNCTION, &count);
    for (int i = 0; i < count; i++)
        spelling_consider(&spelling, own[i].name);
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcmp(word, synonyms[i][0]) == 0)
            spelling.nearest = synonyms[i][1];
    if (spelling.nearest)
        return site_error(site, "unknown function '%s'; did you mean '%s'?", word,
                          spelling.nearest);
    return site_error(site, "unknown function '%s'", word);
}

static Status check_count(const Site *site, const Function *function) {
    int count = site->item->operand_count;
    if (count >= function->fewest && count <= function->most)
        return STATUS_OK;
    if (function->fewest == function->most)
        return site_error(site, "%.80s takes %d argument%s, not %d", function->name, function->most,
                          function->most == 1 ? "" : "s", count);
    return site_error(site, "%s takes %d to %d arguments, not %d", function->name, function->fewest,
                      function->most, count);
}

static Status find_built_in(const Site *site, Function *function) {
    if (!find(site->source->text + site->item->at, (size_t)site->item->length, function))
        return report_unknown(site);
    if (function->bind == bind_noise && site->source->function_name)
        return site_error(
            site,
            "a function cannot draw noise: pass it in as an argument, or make it a definition");
    return check_count(site, function);
}

Status calls_check(const Site *site) {
    const Symbol *own = symbols_called(site->lowering, site->source, site->item);
    if (!own)
        return find_built_in(site, &(Function){0});
    int count = own->source->argument_count;
    return check_count(site, &(Function){.name = own->name, .fewest = count, .most = count});
}

// Which argument is a name, or -1.
static int named_operand(const Function *function) {
    if (function->bind == bind_interp || function->bind == bind_inject)
        return 0;
    return function->bind == bind_filter ? 1 : -1;
}

Status calls_bind(const Site *site, ExprId *value) {
    const Item *item = site->item;
    Function *function = &(Function){0};
    TRY(find_built_in(site, function));
    for (int i = 0; i < item->operand_count; i++)
        if (i != named_operand(function))
            TRY(calls_need_value(site->lowering, site->source, site->items[i], site->operands[i]));
    bool pointwise = function->bind == bind_plain || function->bind == bind_clamp ||
                     function->bind == bind_isnan || function->bind == bind_interp ||
                     (function->bind == bind_reduction && item->operand_count == 2);
    if (!pointwise && !site->lowering->grid_known)
        return site_needs_constant(site->lowering, site->source, item);
    TRY(function->bind(site, function, value));
    const Expressions *expressions = &site->lowering->expressions;
    if ((int)expression_node(expressions, *value).op == EXPR_REDUCE &&
        expression_uses(expressions, *value, USES_POINT))
        return site_error(site, "ip has no value inside a reduction, which runs over the cells");
    return STATUS_OK;
}

Status calls_need_value(Lowering *lowering, const Source *source, int at, ExprId value) {
    const Symbol *symbol = symbols_in_argument(lowering, value);
    if (!symbol)
        return STATUS_OK;
    const Item *item = &source->items[at];
    if (symbol->kind == SYMBOL_POINTS)
        return source_error(
            source, item->at, lowering->error,
            "'%.80s' is a set of points, which only inject(POINTS, e) and records can use",
            symbol->name);
    return source_error(
        source, item->at, lowering->error, "'%.80s' is %s: pick one %s, as in %.*s{0}%s",
        symbol->name, symbol_kind_words(symbol), symbol->kind == SYMBOL_ARRAY ? "entry" : "member",
        SPELLING(source, item),
        symbol->kind == SYMBOL_ARRAY ? ", or give it to interp, correlate, convolve or matmul"
                                     : "");
}
