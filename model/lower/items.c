#include "model/lower/items.h"

#include "model/lower/calls.h"
#include "model/lower/entries.h"
#include "model/lower/families.h"

static Status look_up(Lowering *lowering, const Source *source, const Item *item, Symbol **symbol) {
    *symbol = symbols_find(lowering, source->text + item->at, (size_t)item->length);
    bool is_function = *symbol ? (*symbol)->kind == SYMBOL_FUNCTION : calls_exists(source, item);
    if (is_function)
        return source_error(source, item->at, lowering->error,
                            "unknown name '%.*s'; the function is called as %.*s(...)",
                            SPELLING(source, item), SPELLING(source, item));
    return symbols_look_up(lowering, source, item, symbol);
}

static Status translate_index(const Site *site, const Symbol *index, ExprId *value) {
    const Binding *bound = binding_find(site->lowering->bindings, index->index);
    if (!bound)
        return site_error(
            site, "the index '%.80s' has no value here: %s", index->name,
            site->source->function_name
                ? "a function sees only the indices of its own sums, so pass it as an argument"
                : "it gets one from a sum{} around it, from a family's `over`, or by "
                  "standing alone in braces on the left of a statement");
    *value = expression_number(&site->lowering->expressions, (double)bound->value);
    return STATUS_OK;
}

static Status translate_symbol(const Site *site, ExprId *value) {
    Lowering *lowering = site->lowering;
    Symbol *symbol = NULL;
    TRY(look_up(lowering, site->source, site->item, &symbol));
    *value = lowering->symbolic ? symbol->symbolic : symbol->value;
    lowering->dt_reads += symbol->symbolic != symbol->value;
    if (symbols_on_missing_axis(lowering, symbol))
        return site_missing_axis(lowering, site->source, site->item, symbol->index);
    if (symbol->kind == SYMBOL_RECORD)
        return site_error(site, "'%.80s' is a record, which has no value", symbol->name);
    if (!symbol->resolved)
        return site_needs_constant(lowering, site->source, site->item);
    if (symbol->kind == SYMBOL_ARRAY || symbol->kind == SYMBOL_FAMILY ||
        symbol->kind == SYMBOL_POINTS)
        *value = symbols_as_argument(lowering, symbol);
    return symbol->kind == SYMBOL_RANGE ? translate_index(site, symbol, value) : STATUS_OK;
}

static Status translate_name(const Site *site, const ExprId *arguments, ExprId *value) {
    const Item *item = site->item, *parent = &site->source->items[item->parent];
    int at = (int)(item - site->source->items);
    if (item->argument)
        *value = arguments[item->argument - 1];
    else if (!calls_takes_name(site->lowering, site->source, at))
        TRY(translate_symbol(site, value));
    bool may_be_name = item->parent && (parent->kind == ITEM_CALL ||
                                        (parent->kind == ITEM_ENTRY && parent->first == at));
    return may_be_name ? STATUS_OK : calls_need_value(site->lowering, site->source, at, *value);
}

static Status translate_entry(const Site *site, ExprId *value) {
    if (site->item->operand_count > MOST_ARGUMENTS)
        return site_error(site, "there are %d indices, more than any array or family takes",
                          site->item->operand_count - 1);
    const Symbol *symbol = symbols_in_argument(site->lowering, site->operands[0]);
    if (!symbol || symbol->kind == SYMBOL_POINTS)
        return site_error(
            site,
            "'%.*s' is no array or family, so it takes no index: a neighbour needs square brackets",
            SPELLING(site->source, site->item));
    return symbol->kind == SYMBOL_ARRAY ? entries_look_up(site, symbol->index, value)
                                        : families_member(site, symbol->index, value);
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

static void warn_of_equality(const Site *site) {
    const Expressions *expressions = &site->lowering->expressions;
    unsigned uses = expression_facts(expressions, site->operands[0]).uses |
                    expression_facts(expressions, site->operands[1]).uses;
    Item *first = site->source->items;
    if (!(uses & USES_RAW_COORDINATE) || uses & USES_FIELD || first->warned)
        return;
    first->warned = true;
    source_warn(
        site->source, site->item->at, site->lowering->notes,
        "a coordinate is seldom exactly equal to anything; compare indices instead, as in ix == 3");
}

// What is left of an operation in a sum{} without the terms that a constant 0 multiplies, or
// NO_NODE if it has none.
static ExprId drop_zero_terms(Expressions *expressions, Op op, ExprId a, ExprId b) {
    bool first = expression_facts(expressions, a).vanishes,
         second = expression_facts(expressions, b).vanishes;
    if ((op == OP_MULTIPLY && (first || second)) || (op == OP_DIVIDE && first))
        return expression_number(expressions, 0);
    if (op != OP_ADD && op != OP_SUBTRACT)
        return NO_NODE;
    if (first && !second)
        return op == OP_ADD ? b : expression_binary(expressions, OP_NEGATE, b, NO_NODE);
    return second ? a : NO_NODE;
}

static ExprId translate_operator(const Site *site) {
    Expressions *expressions = &site->lowering->expressions;
    const Item *item = site->item;
    ExprId a = site->operands[item->swapped], b = site->operands[!item->swapped];
    if (item->op == OP_EQUAL || item->op == OP_NOT_EQUAL)
        warn_of_equality(site);
    ExprId rest = site->lowering->in_sum ? drop_zero_terms(expressions, item->op, a, b) : NO_NODE;
    return rest ? rest : expression_apply(expressions, item->op, a, b, site->operands[2]);
}

Status items_translate(const Site *site, const ExprId *arguments, ExprId *value) {
    switch (site->item->kind) {
    case ITEM_NUMBER:
        *value = expression_number(&site->lowering->expressions, site->item->number);
        return STATUS_OK;
    case ITEM_NAME: return translate_name(site, arguments, value);
    case ITEM_CALL: return calls_bind(site, value);
    case ITEM_SHIFT: return translate_shift(site, value);
    case ITEM_ENTRY: return translate_entry(site, value);
    default: *value = translate_operator(site); return STATUS_OK;
    }
}

Status items_find_index(Lowering *lowering, const Source *source, const Item *item,
                        Symbol **index) {
    *index = symbols_find(lowering, source->text + item->at, (size_t)item->length);
    if (*index && (*index)->kind == SYMBOL_RANGE && !item->argument)
        return STATUS_OK;
    return source_error(source, item->at, lowering->error,
                        "a sum{} runs over one of the config's indices, but '%.*s' is %s",
                        SPELLING(source, item),
                        item->argument ? "an argument here"
                        : *index       ? symbol_kind_words(*index)
                                       : "not declared");
}

Status items_check(Lowering *lowering, const Source *source, int root) {
    for (int at = source->items[root].first; at <= root; at++) {
        const Item *item = &source->items[at];
        Symbol *symbol = NULL;
        if (item->kind == ITEM_CALL)
            TRY(calls_check(&(Site){.lowering = lowering, .source = source, .item = item}));
        else if (item->kind == ITEM_NAME && !item->argument)
            TRY(look_up(lowering, source, item, &symbol));
    }
    return STATUS_OK;
}
