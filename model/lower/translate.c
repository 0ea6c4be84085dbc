#include "model/lower/translate.h"

#include "model/lower/calls.h"
#include "model/lower/symbols.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

// Room for constants and for expressions that are never used, above the limit on operations.
enum { MOST_EXPRESSIONS = 10 * MOST_OPERATIONS };

const Restriction restriction_constant = {~0U, "a constant is needed", INT_MAX, INT_MAX};
const Restriction restriction_definition = {0, "", INT_MAX, INT_MAX};
const Restriction restriction_step = {
    USES_SERIES | USES_PREVIOUS,
    "series exist only in diagnostics; write the reduction itself, such as mean(u)", INT_MAX,
    INT_MAX};
const Restriction restriction_sample = {
    USES_CELL, "one number is needed: reduce it with sum, mean, min or max, or probe it with at",
    INT_MAX, INT_MAX};

static Status translate_name(Lowering *lowering, const Source *source, int at, ExprId *value) {
    const Item *item = &source->items[at];
    Symbol *symbol = NULL;
    if (!symbols_find(lowering, source->text + item->at, (size_t)item->length) &&
        calls_exists(source, item))
        return source_error(source, item->at, lowering->error,
                            "unknown name '%.*s'; the function is called as %.*s(...)",
                            SPELLING(source, item), SPELLING(source, item));
    TRY(symbols_look_up(lowering, source, item, &symbol));
    *value = lowering->symbolic ? symbol->symbolic : symbol->value;
    lowering->dt_reads += symbol->symbolic != symbol->value;
    if (symbols_on_missing_axis(lowering, symbol))
        return site_missing_axis(lowering, source, item, symbol->index);
    if (symbol->resolved)
        return STATUS_OK;
    if (symbol->kind == SYMBOL_ARRAY)
        return source_error(source, item->at, lowering->error,
                            "'%.80s' is an array, which only correlate(e, array), "
                            "convolve(e, array) and matmul can use",
                            symbol->name);
    return site_needs_constant(lowering, source, item);
}

static Status translate_shift(const Site *site, ExprId *value) {
    Expressions *expressions = &site->lowering->expressions;
    int count = site->item->operand_count - 1, dimensions = expressions->grid->dimensions;
    if (count == 0)
        return site_error(site, "an offset is missing: u[1] is one cell on in x");
    if (count > dimensions)
        return site_error(site,
                          "there are %d offsets, but this %dD grid lacks an axis for the last",
                          count, dimensions);
    int32_t offsets[AXES] = {0};
    for (int axis = 0; axis < count; axis++) {
        int64_t offset = 0;
        if (!expression_is_constant(expressions, site->operands[1 + axis]))
            return source_error(site->source, source_start(site->source, site->items[1 + axis]),
                                site->lowering->error,
                                "an offset must be a constant: it counts from the cell, so u[1] is "
                                "one cell on in x");
        TRY(site_whole(site, 1 + axis, "an offset's reach", -LONGEST_REACH, LONGEST_REACH,
                       &offset));
        offsets[axis] = (int32_t)offset;
    }
    return site_shift(site, offsets, value);
}

static ExprId translate_operator(const Site *site) {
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
    TRY(lowering_check_reach(site->lowering, site->source, site->item->at, value));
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
static Status translate_item(Lowering *lowering, const Source *source, int at, int first,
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
        TRY(translate_name(lowering, source, at, value));
        break;
    case ITEM_CALL: TRY(calls_bind(&site, value)); break;
    case ITEM_SHIFT: TRY(translate_shift(&site, value)); break;
    case ITEM_OPERATOR: *value = translate_operator(&site); break;
    }
    return check_limits(&site, *value);
}

static const char *breach(const Facts *facts, const Restriction *restriction) {
    unsigned uses = facts->uses & restriction->forbidden;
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

static bool breaches(const Facts *facts, const Restriction *restriction) {
    return breach(facts, restriction) || facts->last_field > restriction->fields_before ||
           facts->last_series > restriction->series_before;
}

// Follows a breach of restriction down to the name or call that brings it in.
static Status report_breach(Lowering *lowering, const Source *source, int at, int first,
                            const ExprId *values, const Restriction *restriction) {
    const Facts *facts = lowering->expressions.facts;
    for (bool descended = true; descended;) {
        int operands[MOST_ARGUMENTS], count = source->items[at].operand_count;
        source_operands(source, at, count, operands);
        descended = false;
        for (int i = 0; i < count && !descended; i++) {
            descended = breaches(&facts[values[operands[i] - first]], restriction);
            at = descended ? operands[i] : at;
        }
    }
    const Item *item = &source->items[at];
    const Facts *culprit = &facts[values[at - first]];
    if (breach(culprit, restriction))
        return source_error(source, item->at, lowering->error, "'%.*s' %s, but %s",
                            SPELLING(source, item), breach(culprit, restriction),
                            restriction->rule);
    if (culprit->last_field > restriction->fields_before)
        return source_error(source, item->at, lowering->error,
                            "the field '%.80s' has no value yet: fields start in the order "
                            "written, and may read only earlier ones",
                            lowering->fields[culprit->last_field - 1].name);
    return source_error(source, item->at, lowering->error,
                        "the series '%.80s' comes later, and a series may read only earlier ones",
                        lowering->series[culprit->last_series - 1].name);
}

Status translate_part(Lowering *lowering, const Source *source, int root,
                      const Restriction *restriction, ExprId *value) {
    Status status = STATUS_OK;
    int first = source->items[root].first;
    ExprId *values = memory_new((size_t)root - (size_t)first + 1, sizeof *values);
    for (int at = first; at <= root; at++)
        TRY_OR_CLEAN(translate_item(lowering, source, at, first, values));
    *value = values[root - first];
    if (breaches(&lowering->expressions.facts[*value], restriction))
        status = report_breach(lowering, source, root, first, values, restriction);
done:
    free(values);
    return status;
}

ExprId translate_symbolic(Lowering *lowering, const Source *source, int root, ExprId plain) {
    bool uses_dt = false;
    for (int at = source->items[root].first; at <= root; at++) {
        const Symbol *symbol = symbols_needed_by(lowering, source, at);
        uses_dt |= symbol && symbol->symbolic != symbol->value;
    }
    ExprId value = plain;
    lowering->symbolic = true;
    // It fails where dt decides what must be a constant, such as an offset.
    if (uses_dt &&
        translate_part(lowering, source, root, &restriction_definition, &value) != STATUS_OK)
        value = plain;
    lowering->symbolic = false;
    return value;
}

Status translate_source(Lowering *lowering, const Source *source, const Restriction *restriction,
                        ExprId *value) {
    return translate_part(lowering, source, source->count - 1, restriction, value);
}

Status translate_constant(Lowering *lowering, const Source *source, double *value) {
    ExprId id = NO_NODE;
    TRY(translate_source(lowering, source, &restriction_constant, &id));
    *value = expression_node(&lowering->expressions, id).real;
    if (!isfinite(*value))
        return source_error(source, NOWHERE, lowering->error,
                            "the value is %s, and must be a finite number",
                            isnan(*value) ? "NaN" : "infinite");
    return STATUS_OK;
}
