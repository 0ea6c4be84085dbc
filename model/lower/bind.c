#include "model/lower/bind.h"

#include "model/lower/calls.h"
#include "model/lower/values.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

// Room for constants and for expressions that are never used, above the limit on operations.
enum { MOST_EXPRESSIONS = 10 * MOST_OPERATIONS };

const Purpose purpose_constant = {~0U, "a constant is needed", INT_MAX, INT_MAX};
const Purpose purpose_definition = {0, "", INT_MAX, INT_MAX};
const Purpose purpose_step = {
    USES_SERIES | USES_PREVIOUS,
    "series exist only in diagnostics; write the reduction itself, such as mean(u)", INT_MAX,
    INT_MAX};
const Purpose purpose_sample = {
    USES_CELL, "one number is needed: reduce it with sum, mean, min or max, or probe it with at",
    INT_MAX, INT_MAX};

// The column where the subexpression that ends at `item` starts, but for opening brackets.
static int start_of(const Source *source, int item) {
    int at = source->items[item].at;
    for (int i = source->items[item].first; i < item; i++)
        at = source->items[i].at < at ? source->items[i].at : at;
    return at;
}

bool bind_nearly_whole(double value) {
    return fabs(value - round(value)) <= 1e-9 * fmax(1, fabs(value));
}

Status bind_check_whole(Lowering *lowering, const Source *source, int at, const char *what,
                        double value, int64_t low, int64_t high, int64_t *whole) {
    if (!bind_nearly_whole(value))
        return source_error(source, at, lowering->error, "%s must be a whole number, but is %.12g",
                            what, value);
    if (round(value) < (double)low && high == LARGEST_WHOLE)
        return source_error(source, at, lowering->error,
                            "%s must be at least %" PRId64 ", but is %.16g", what, low, value);
    if (round(value) < (double)low || round(value) > (double)high)
        return source_error(source, at, lowering->error,
                            "%s must be from %" PRId64 " to %" PRId64 ", but is %.16g", what, low,
                            high, value);
    *whole = (int64_t)round(value);
    return STATUS_OK;
}

Status bind_check_positive(Lowering *lowering, const Source *source, double value) {
    if (value > 0)
        return STATUS_OK;
    return source_error(source, NOWHERE, lowering->error, "the value must be positive, but is %g",
                        value);
}

Status bind_missing_axis(Lowering *lowering, const Source *source, const Item *item, int axis) {
    return source_error(
        source, item->at, lowering->error, "'%.*s' needs the %c axis, which this %dD grid lacks",
        SPELLING(source, item), axis_letter(axis), lowering->program->grid.dimensions);
}

Status bind_needs_constant(Lowering *lowering, const Source *source, const Item *item) {
    return source_error(source, item->at, lowering->error,
                        "'%.*s' is not a constant, and a constant is needed",
                        SPELLING(source, item));
}

Status site_whole(const Site *site, int operand, const char *what, int64_t low, int64_t high,
                  int64_t *value) {
    Node node = expression_node(&site->lowering->expressions, site->operands[operand]);
    int at = start_of(site->source, site->items[operand]);
    if (node.op != OP_CONSTANT)
        return source_error(site->source, at, site->lowering->error, "%s must be a constant", what);
    return bind_check_whole(site->lowering, site->source, at, what, node.real, low, high, value);
}

Status site_check_movable(const Site *site) {
    if (!expression_uses(&site->lowering->expressions, site->operands[0], USES_NOISE))
        return STATUS_OK;
    return site_error(site, "noise cannot be shifted, filtered or differentiated: store it in a "
                            "field first");
}

static Status bind_shift(const Site *site, ExprId *value) {
    Expressions *expressions = &site->lowering->expressions;
    int count = site->item->operand_count - 1, dimensions = expressions->grid->dimensions;
    if (count == 0)
        return site_error(site, "an offset is missing: u[1] is one cell on in x");
    if (count > dimensions)
        return site_error(site,
                          "there are %d offsets, but this %dD grid lacks an axis for the last",
                          count, dimensions);
    Node node = {.op = (Op)EXPR_SHIFT, .operand = {site->operands[0]}};
    bool moves = false;
    for (int axis = 0; axis < count; axis++) {
        int64_t offset = 0;
        if (!expression_is_constant(expressions, site->operands[1 + axis]))
            return source_error(site->source, start_of(site->source, site->items[1 + axis]),
                                site->lowering->error,
                                "an offset must be a constant: it counts from the cell, so u[1] is "
                                "one cell on in x");
        TRY(site_whole(site, 1 + axis, "an offset's reach", -LONGEST_REACH, LONGEST_REACH,
                       &offset));
        node.offset[axis] = (int32_t)offset;
        moves |= offset != 0;
    }
    *value = site->operands[0];
    if (moves && expression_uses(expressions, *value, USES_CELL)) {
        TRY(site_check_movable(site));
        *value = expression_add(expressions, node);
    }
    return STATUS_OK;
}

static ExprId bind_operator(const Site *site) {
    Expressions *expressions = &site->lowering->expressions;
    const Item *item = site->item;
    ExprId a = site->operands[item->swapped], b = site->operands[!item->swapped];
    unsigned uses = expression_facts(expressions, a).uses | expression_facts(expressions, b).uses;
    if ((item->op == OP_EQUAL || item->op == OP_NOT_EQUAL) && uses & USES_RAW_COORDINATE &&
        !(uses & USES_FIELD) && site->lowering->warned_of_equality != site->source) {
        site->lowering->warned_of_equality = site->source;
        source_warn(site->source, item->at, site->lowering->notes,
                    "a coordinate is seldom exactly equal to anything; compare indices instead, as "
                    "in ix == 3");
    }
    return expression_apply(expressions, item->op, a, b, site->operands[2]);
}

static Status check_limits(const Site *site, ExprId value) {
    const Expressions *expressions = &site->lowering->expressions;
    Facts facts = expression_facts(expressions, value);
    for (int axis = 0; axis < AXES; axis++)
        if (facts.low[axis] < -LONGEST_REACH || facts.high[axis] > LONGEST_REACH)
            return site_error(site, "this reads past the limit, a reach of %d cells",
                              LONGEST_REACH);
    if (facts.loop_taps > MOST_OPERATIONS)
        return site_error(site,
                          "a large filter of a large filter takes more than the limit of %d "
                          "operations: store the inner one in a field first",
                          MOST_OPERATIONS);
    if (expressions->graph.count > MOST_EXPRESSIONS)
        return site_error(site, "the config is far past the limit of %d operations",
                          MOST_OPERATIONS);
    return STATUS_OK;
}

// `values` is indexed by item, from `first`.
static Status bind_item(Lowering *lowering, const Source *source, int at, int first,
                        ExprId *values) {
    const Item *item = &source->items[at];
    Site site = {.lowering = lowering, .source = source, .item = item};
    if (item->operand_count <= MOST_ARGUMENTS) {
        source_operands(source, at, item->operand_count, site.items);
        for (int i = 0; i < item->operand_count; i++)
            site.operands[i] = values[site.items[i] - first];
    }
    ExprId *value = &values[at - first];
    switch (item->kind) {
    case ITEM_NUMBER: *value = expression_number(&lowering->expressions, item->number); break;
    case ITEM_NAME:
        if (calls_takes_name(source, at))
            return STATUS_OK;
        TRY(values_bind(lowering, source, at, value));
        break;
    case ITEM_CALL: TRY(calls_bind(&site, value)); break;
    case ITEM_SHIFT: TRY(bind_shift(&site, value)); break;
    case ITEM_OPERATOR: *value = bind_operator(&site); break;
    }
    return check_limits(&site, *value);
}

static const char *breach(const Facts *facts, const Purpose *purpose) {
    unsigned uses = facts->uses & purpose->forbidden;
    if (uses & USES_SERIES)
        return "reads a series";
    if (uses & USES_PREVIOUS)
        return "reads the previous sample";
    if (uses & USES_FIELD)
        return "has a value in every cell";
    if (uses & USES_NOISE)
        return "is noise";
    if (uses & (USES_INDEX | USES_COORDINATE | USES_RAW_COORDINATE))
        return "depends on position";
    if (uses & USES_TIME)
        return "depends on time";
    return uses ? "depends on the grid" : NULL;
}

static bool breaches(const Facts *facts, const Purpose *purpose) {
    return breach(facts, purpose) || facts->last_field > purpose->fields_before ||
           facts->last_series > purpose->series_before;
}

// Follows a breach of purpose down to the name or call that brings it in.
static Status report_breach(Lowering *lowering, const Source *source, int at, int first,
                            const ExprId *values, const Purpose *purpose) {
    const Facts *facts = lowering->expressions.facts;
    for (bool descended = true; descended;) {
        int operands[MOST_ARGUMENTS], count = source->items[at].operand_count;
        source_operands(source, at, count, operands);
        descended = false;
        for (int i = 0; i < count && !descended; i++) {
            descended = breaches(&facts[values[operands[i] - first]], purpose);
            at = descended ? operands[i] : at;
        }
    }
    const Item *item = &source->items[at];
    const Facts *culprit = &facts[values[at - first]];
    if (breach(culprit, purpose))
        return source_error(source, item->at, lowering->error, "'%.*s' %s, but %s",
                            SPELLING(source, item), breach(culprit, purpose), purpose->rule);
    if (culprit->last_field > purpose->fields_before)
        return source_error(source, item->at, lowering->error,
                            "the field '%.80s' has no value yet: fields start in the order "
                            "written, and may read only earlier ones",
                            lowering->fields[culprit->last_field - 1].name);
    return source_error(source, item->at, lowering->error,
                        "the series '%.80s' comes later, and a series may read only earlier ones",
                        lowering->series[culprit->last_series - 1].name);
}

Status bind_part(Lowering *lowering, const Source *source, int root, const Purpose *purpose,
                 ExprId *value) {
    Status status = STATUS_OK;
    int first = source->items[root].first;
    ExprId *values = memory_new((size_t)root - (size_t)first + 1, sizeof *values);
    for (int at = first; at <= root; at++)
        TRY_OR_CLEAN(bind_item(lowering, source, at, first, values));
    *value = values[root - first];
    if (breaches(&lowering->expressions.facts[*value], purpose))
        status = report_breach(lowering, source, root, first, values, purpose);
done:
    free(values);
    return status;
}

Status bind_resolved(Lowering *lowering, const Source *source, const Purpose *purpose,
                     ExprId *value) {
    return bind_part(lowering, source, source->count - 1, purpose, value);
}

Status bind_resolved_constant(Lowering *lowering, const Source *source, double *value) {
    ExprId id = NO_NODE;
    TRY(bind_resolved(lowering, source, &purpose_constant, &id));
    *value = expression_node(&lowering->expressions, id).real;
    if (!isfinite(*value))
        return source_error(source, NOWHERE, lowering->error,
                            "the value is %s, and must be a finite number",
                            isnan(*value) ? "NaN" : "infinite");
    return STATUS_OK;
}

static Status parse_and_resolve(Lowering *lowering, const Formula *formula, const char *setting,
                                const Source **source) {
    TRY(lowering_parse(lowering, formula, setting, FORM_EXPRESSION, source));
    return symbols_resolve_names(lowering, *source);
}

Status bind_formula(Lowering *lowering, const Formula *formula, const char *setting,
                    const Purpose *purpose, Root *root) {
    TRY(parse_and_resolve(lowering, formula, setting, &root->source));
    return bind_resolved(lowering, root->source, purpose, &root->expression);
}

Status bind_constant(Lowering *lowering, const Formula *formula, const char *setting,
                     double *value) {
    if (!formula_given(formula))
        return STATUS_OK;
    if (!formula->text && isfinite(formula->number)) { // as are the many cells of a table
        *value = formula->number;
        return STATUS_OK;
    }
    const Source *source = NULL;
    TRY(parse_and_resolve(lowering, formula, setting, &source));
    return bind_resolved_constant(lowering, source, value);
}

Status bind_whole(Lowering *lowering, const Formula *formula, const char *setting, int64_t low,
                  int64_t high, int64_t *value) {
    if (!formula_given(formula))
        return STATUS_OK;
    double real = 0;
    TRY(bind_constant(lowering, formula, setting, &real));
    Source source = {.setting = setting, .text = formula->text, .place = formula->place};
    return bind_check_whole(lowering, &source, NOWHERE, "the value", real, low, high, value);
}
