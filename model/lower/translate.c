#include "model/lower/translate.h"

#include "model/lower/calls.h"
#include "model/lower/items.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Room for constants and for expressions that are never used, above the limit on operations.
enum { MOST_EXPRESSIONS = 10 * MOST_OPERATIONS };

// Items that are translated for functions and indices. An expression that they add takes longer.
enum { MOST_EXPANDED = 10 * MOST_OPERATIONS, ITEMS_PER_EXPRESSION = 3 };

const Restriction restriction_constant = {~0U, "a constant is needed", INT_MAX, INT_MAX};
const Restriction restriction_definition = {0, "", INT_MAX, INT_MAX};
const Restriction restriction_step = {
    USES_SERIES | USES_PREVIOUS,
    "series exist only in diagnostics; write the reduction itself, such as mean(u)", INT_MAX,
    INT_MAX};
const Restriction restriction_sample = {
    USES_CELL, "one number is needed: reduce it with sum, mean, min or max, or probe it with at",
    INT_MAX, INT_MAX};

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

// One pass over a subexpression, in postfix order.
typedef struct {
    Lowering *lowering;
    const Source *source;
    const ExprId *arguments; // of the function whose body it is in
    int first, root;
    ExprId *values; // by item, from `first`; NO_NODE for those that are passed over
} Pass;

static Status run_pass(Pass *pass);

static ExprId *value_of(const Pass *pass, int at) {
    return &pass->values[at - pass->first];
}

static Status spend(const Site *site, double work) {
    Lowering *lowering = site->lowering;
    lowering->expanded += (int64_t)fmin(work, 2.0 * MOST_EXPANDED);
    if (lowering->expanded <= MOST_EXPANDED)
        return STATUS_OK;
    return site_error(
        site, "writing out the config's functions, sums and families passes the limit of %d terms",
        MOST_EXPANDED);
}

// Translates a function's body or a sum's term, for the item at the site.
static Status descend(const Site *site, Pass pass, const Binding *bindings, ExprId *value) {
    Lowering *lowering = site->lowering;
    if (lowering->nesting >= DEEPEST_NESTING)
        return site_error(site, "calls and sums are nested more than %d deep", DEEPEST_NESTING);
    const Binding *outer = lowering->bindings;
    bool in_sum = lowering->in_sum;
    lowering->in_sum |= site->item->kind == ITEM_SUM;
    lowering->bindings = bindings;
    lowering->nesting++;
    Status status = run_pass(&pass);
    lowering->nesting--;
    lowering->bindings = outer;
    lowering->in_sum = in_sum;
    *value = *value_of(&pass, pass.root);
    free(pass.values);
    return status;
}

// Tells which formula's call has led to a mistake in a function's body.
static void name_caller(const Site *site) {
    char *message = site->lowering->error->message;
    size_t length = strlen(message);
    const Source *source = site->source;
    (void)snprintf(message + length, sizeof site->lowering->error->message - length,
                   "\nin a call of %.*s from %.200s", SPELLING(source, site->item),
                   source->setting);
}

// A body is translated once for each list of arguments, so calls cost no more than definitions.
static Status translate_call(const Pass *pass, const Site *site, const Symbol *function,
                             ExprId *value) {
    Lowering *lowering = pass->lowering;
    TRY(calls_check(site));
    int count = site->item->operand_count, items[MOST_FUNCTION_ARGUMENTS];
    ExprId arguments[MOST_FUNCTION_ARGUMENTS];
    source_operands(pass->source, (int)(site->item - pass->source->items), count, items);
    NodeId call =
        graph_add(&lowering->calls,
                  (Node){.slot = function->index,
                         .offset = {lowering->symbolic, lowering->array_axes, lowering->in_sum}});
    for (int i = 0; i < count; i++) {
        arguments[i] = *value_of(pass, items[i]);
        call = graph_add(&lowering->calls, (Node){.operand = {call, arguments[i]}});
    }
    while (lowering->call_count <= call)
        *APPEND(lowering->call_values, lowering->call_count) = NO_NODE;
    lowering->dt_reads += function->symbolic != function->value;
    *value = lowering->call_values[call];
    if (*value)
        return STATUS_OK;
    Pass body = {lowering, function->source, arguments, .root = function->source->count - 1};
    Status status = descend(site, body, NULL, value);
    if (status == STATUS_OK)
        lowering->call_values[call] = *value;
    else if (!pass->source->function_name)
        name_caller(site);
    return status;
}

static Status translate_sum(const Pass *pass, const Site *site, ExprId *value) {
    Lowering *lowering = pass->lowering;
    Expressions *expressions = &lowering->expressions;
    Symbol *index = NULL;
    TRY(items_find_index(lowering, pass->source, &pass->source->items[site->item->first], &index));
    double size = expression_node(expressions, index->value).real;
    TRY(spend(site, size));
    Pass term = {lowering, pass->source, pass->arguments,
                 .root = (int)(site->item - pass->source->items) - 1};
    bool has_weights = false;
    *value = NO_NODE;
    for (Binding bound = {index->index, 0, lowering->bindings}; (double)bound.value < size;
         bound.value++) {
        ExprId own = NO_NODE;
        TRY(descend(site, term, &bound, &own));
        if (!expression_facts(expressions, own).vanishes)
            *value = *value ? expression_binary(expressions, OP_ADD, *value, own) : own;
        has_weights |= expression_node(expressions, own).op == OP_MULTIPLY;
        TRY(spend(site, ITEMS_PER_EXPRESSION));
    }
    *value = *value ? *value : expression_number(expressions, 0);
    if (has_weights)
        *value = expression_as_filter(expressions, *value);
    return STATUS_OK;
}

static Status translate_item(const Pass *pass, int at) {
    Lowering *lowering = pass->lowering;
    const Item *item = &pass->source->items[at];
    Site site = {.lowering = lowering, .source = pass->source, .item = item};
    ExprId *value = value_of(pass, at);
    const Symbol *function = symbols_called(lowering, pass->source, item);
    if (function) {
        TRY(translate_call(pass, &site, function, value));
    } else if (item->kind == ITEM_SUM) {
        TRY(translate_sum(pass, &site, value));
    } else {
        if (item->operand_count <= MOST_ARGUMENTS) {
            source_operands(pass->source, at, item->operand_count, site.items);
            for (int i = 0; i < item->operand_count; i++)
                site.operands[i] = *value_of(pass, site.items[i]);
        }
        NodeId before = lowering->expressions.graph.count;
        TRY(items_translate(&site, pass->arguments, value));
        if (pass->arguments || lowering->bindings)
            TRY(spend(&site, ITEMS_PER_EXPRESSION * (lowering->expressions.graph.count - before)));
    }
    return *value ? check_limits(&site, *value) : STATUS_OK;
}

// The branch that follows item `at`, if a constant condition drops it. Else 0.
static int dropped_branch(const Pass *pass, int at) {
    const Expressions *expressions = &pass->lowering->expressions;
    int choice = pass->source->items[at].parent, parts[3];
    if (at == pass->root || pass->source->items[choice].op != OP_SELECT)
        return 0;
    source_operands(pass->source, choice, 3, parts);
    ExprId condition = *value_of(pass, parts[0]);
    if (!expression_is_constant(expressions, condition))
        return 0;
    int dropped = expression_node(expressions, condition).real != 0 ? 2 : 1;
    return at == parts[dropped - 1] ? parts[dropped] : 0;
}

// Allocates the pass's values, which the caller frees.
static Status run_pass(Pass *pass) {
    Lowering *lowering = pass->lowering;
    const Item *items = pass->source->items;
    pass->first = items[pass->root].first;
    int length = pass->root - pass->first + 1;
    pass->values = memory_new((size_t)length, sizeof *pass->values);
    if (pass->arguments || lowering->bindings)
        TRY(spend(&(Site){.lowering = lowering, .source = pass->source, .item = &items[pass->root]},
                  length));
    for (int at = pass->first; at <= pass->root; at++) {
        int parent = items[at].parent;
        if (at < pass->root && items[parent].kind == ITEM_SUM && items[parent].first == at)
            at = parent; // which makes passes of its own
        TRY(translate_item(pass, at));
        int dropped = dropped_branch(pass, at);
        if (dropped && !pass->source->function_name) // a body has been checked whole
            TRY(items_check(lowering, pass->source, dropped));
        at = dropped ? dropped : at;
    }
    return STATUS_OK;
}

static const char *breach(const Facts *facts, const Restriction *restriction) {
    unsigned uses = facts->uses & restriction->forbidden;
    if (restriction != &restriction_definition && facts->uses & USES_POINT)
        return "is for inject";
    if (uses & USES_SERIES)
        return "reads a series";
    if (uses & USES_PREVIOUS)
        return "reads the previous sample";
    if (uses & USES_WALLED)
        return "has walls of its own";
    if (uses & USES_FIELD)
        return "has a value in every cell";
    if (uses & USES_NOISE)
        return facts->uses & USES_INJECT ? "has a value in every cell" : "is noise";
    if (uses & (USES_INDEX | USES_COORDINATE | USES_RAW_COORDINATE))
        return "depends on position";
    if (uses & USES_STATE_SCALAR)
        return "reads a scalar";
    if (uses & USES_DT && facts->uses & USES_TIME)
        return "varies from step to step";
    if (uses & USES_TIME)
        return "depends on time";
    return uses ? "depends on the grid" : NULL;
}

static bool breaches(const Facts *facts, const Restriction *restriction) {
    return breach(facts, restriction) || facts->last_field > restriction->fields_before ||
           facts->last_series > restriction->series_before;
}

// Follows a breach of restriction down to the name or call that brings it in.
static Status report_breach(const Pass *pass, const Restriction *restriction) {
    Lowering *lowering = pass->lowering;
    const Source *source = pass->source;
    const Facts *facts = lowering->expressions.facts;
    int at = pass->root;
    for (int outer = -1; outer != at;) {
        outer = at;
        for (int operand = outer - 1; operand >= source->items[outer].first;
             operand = source->items[operand].first - 1)
            at = breaches(&facts[*value_of(pass, operand)], restriction) ? operand : at;
    }
    const Item *item = &source->items[at];
    const Facts *culprit = &facts[*value_of(pass, at)];
    if (culprit->uses & USES_POINT)
        return source_error(
            source, item->at, lowering->error,
            "'%.*s' needs the number of a point, which only the e of inject(POINTS, e) has",
            SPELLING(source, item));
    if (breach(culprit, restriction))
        return source_error(source, item->at, lowering->error, "'%.*s' %s, but %s",
                            SPELLING(source, item), breach(culprit, restriction),
                            restriction->rule);
    if (culprit->last_field > restriction->fields_before)
        return source_error(source, item->at, lowering->error,
                            "the field '%.80s' has no value yet: fields start in the order "
                            "written, and may read only earlier ones",
                            lowering->fields[culprit->last_field - 1].name);
    const char *name = lowering->series[culprit->last_series - 1].name;
    if (symbols_named(lowering, name)->kind == SYMBOL_SCALAR)
        return source_error(source, item->at, lowering->error,
                            "the scalar '%.80s' has no value yet: scalars start after the fields, "
                            "in the order written",
                            name);
    return source_error(source, item->at, lowering->error,
                        "the series '%.80s' comes later, and a series may read only earlier ones",
                        name);
}

Status translate_part(Lowering *lowering, const Source *source, int root,
                      const Restriction *restriction, ExprId *value) {
    Pass pass = {lowering, source, .root = root};
    Status status = run_pass(&pass);
    *value = *value_of(&pass, root);
    if (status == STATUS_OK && breaches(&lowering->expressions.facts[*value], restriction))
        status = report_breach(&pass, restriction);
    free(pass.values);
    return status;
}

bool translate_uses_dt(const Lowering *lowering, const Source *source, int root) {
    for (int at = source->items[root].first; at <= root; at++) {
        const Symbol *symbol = symbols_needed_by(lowering, source, at);
        if (symbol && symbol->symbolic != symbol->value)
            return true;
    }
    return false;
}

Status translate_uniform(Lowering *lowering, const Source *source, int root,
                         const Restriction *restriction, const char *what, ExprId *value) {
    TRY(translate_part(lowering, source, root, restriction, value));
    if (!expression_uses(&lowering->expressions, *value, USES_CELL))
        return STATUS_OK;
    Restriction uniform = restriction_sample;
    uniform.rule = lowering_string(
        lowering, "%s needs one number: reduce it with sum, mean, min or max, or probe it with at",
        what);
    return translate_part(lowering, source, root, &uniform, value);
}

ExprId translate_symbolic(Lowering *lowering, const Source *source, int root, ExprId plain) {
    ExprId value = plain;
    lowering->symbolic = true;
    // It fails where dt decides what must be a constant, such as an offset.
    if (translate_uses_dt(lowering, source, root) &&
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
