#include "model/lower/bind.h"

#include "model/lower/values.h"

#include <math.h>

static bool is_pending(const Lowering *lowering, const Symbol *symbol) {
    return symbol && !symbol->resolved && values_available(lowering, symbol);
}

static Symbol *next_needed(const Lowering *lowering, Symbol *symbol) {
    if (is_pending(lowering, symbol->needs))
        return symbol->needs;
    for (; symbol->source && symbol->next_item < symbol->source->count; symbol->next_item++) {
        Symbol *needed = symbols_needed_by(lowering, symbol->source, symbol->next_item);
        if (is_pending(lowering, needed))
            return needed;
    }
    return NULL;
}

static Status report_cycle(Lowering *lowering, const Symbol *last, Symbol *again) {
    enum { SHOWN = 8 };
    const char *path = lowering_string(lowering, "%.80s", again->name);
    Symbol *member = next_needed(lowering, again);
    for (int i = 0; member && member != again && i < SHOWN;
         i++, member = next_needed(lowering, member))
        path = lowering_string(lowering, "%s -> %.80s", path, member->name);
    return source_error(last->source, last->source->items[last->next_item].at, lowering->error,
                        "'%.80s' depends on itself, in the cycle %s -> %s%.80s%s", again->name,
                        path, member == again ? "" : "... -> ", again->name,
                        again->kind == SYMBOL_SERIES
                            ? "; previous(name) gives a series' last sample"
                        : again->kind == SYMBOL_FUNCTION ? "; a function cannot be recursive"
                                                         : "");
}

static Status finish_resolving(Lowering *lowering, Symbol *symbol) {
    const Binding *bindings = lowering->bindings;
    int array_axes = lowering->array_axes;
    lowering->bindings = NULL;
    lowering->array_axes = 0;
    TRY(values_assign(lowering, symbol));
    if (symbol->finish) {
        if (lowering->nesting++ == DEEPEST_NESTING)
            return error_at(lowering->error, symbol->place,
                            "arrays or walls need one another more than %d deep", DEEPEST_NESTING);
        TRY(symbol->finish(lowering, symbol));
        lowering->nesting--;
    }
    lowering->bindings = bindings;
    lowering->array_axes = array_axes;
    symbols_set_resolved(lowering, symbol);
    return STATUS_OK;
}

// A chain of names can be as long as the config, so there is no recursion: each symbol that is
// being resolved points to the one that waits for it.
Status bind_symbol(Lowering *lowering, Symbol *symbol) {
    if (!is_pending(lowering, symbol))
        return STATUS_OK;
    while (symbol) {
        symbol->resolving = true;
        Symbol *needed = next_needed(lowering, symbol);
        if (!needed) {
            TRY(finish_resolving(lowering, symbol));
            symbol = symbol->waiting;
        } else if (needed->resolving) {
            return report_cycle(lowering, symbol, needed);
        } else {
            needed->waiting = symbol;
            symbol = needed;
        }
    }
    return STATUS_OK;
}

Status bind_names(Lowering *lowering, const Source *source) {
    for (int i = 0; i < source->count; i++) {
        Symbol *symbol = symbols_needed_by(lowering, source, i);
        if (is_pending(lowering, symbol) &&
            symbol->resolving) // this formula is an array's or a wall's
            return source_error(source, source->items[i].at, lowering->error,
                                "'%.80s' depends on itself, in a cycle through this formula",
                                symbol->name);
        TRY(bind_symbol(lowering, symbol));
    }
    if (lowering->role == ROLE_MODEL)
        symbols_mark_deciding(lowering, source);
    return STATUS_OK;
}

static Status parse_and_resolve(Lowering *lowering, const Formula *formula, const char *setting,
                                const Source **source) {
    TRY(lowering_parse(lowering, formula, setting, FORM_EXPRESSION, source));
    return bind_names(lowering, *source);
}

Status bind_formula(Lowering *lowering, const Formula *formula, const char *setting,
                    const Restriction *restriction, Root *root) {
    TRY(parse_and_resolve(lowering, formula, setting, &root->source));
    return translate_source(lowering, root->source, restriction, &root->expression);
}

Status bind_constant(Lowering *lowering, const Formula *formula, const char *setting,
                     double *value) {
    if (!formula_given(formula))
        return STATUS_OK;
    if (!formula->text && isfinite(formula->number)) { // as are the many cells of an array
        *value = formula->number;
        return STATUS_OK;
    }
    const Source *source = NULL;
    TRY(parse_and_resolve(lowering, formula, setting, &source));
    return translate_constant(lowering, source, value);
}

Status bind_whole(Lowering *lowering, const Formula *formula, const char *setting, int64_t low,
                  int64_t high, int64_t *value) {
    if (!formula_given(formula))
        return STATUS_OK;
    double real = 0;
    TRY(bind_constant(lowering, formula, setting, &real));
    Source source = {.setting = setting, .text = formula->text, .place = formula->place};
    return site_check_whole(lowering, &source, NOWHERE, "the value", real, low, high, value);
}
