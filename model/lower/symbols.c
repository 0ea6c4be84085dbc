#include "model/lower/symbols.h"

#include "base/spelling.h"
#include "model/lower/families.h"
#include "model/solve/series.h"
#include "model/syntax/token.h"

#include <stdlib.h>
#include <string.h>

struct Symbols {
    Symbol *all; // as declared
    int count;
    Symbol **sorted;
    Symbol **resolved; // each after those that it needs
    int resolved_count;
};

static const char *const axis_names[][AXES] = {
    {"nx", "ny", "nz"}, {"dx", "dy", "dz"}, {"x", "y", "z"}, {"ix", "iy", "iz"}};
static const char *const single_names[] = {"dt", "pi", "t", "step", "interior"};
static const char *const reserved_names[] = {
    "where",  "timing",      "VTKHDF",     "title",  "grid",     "precision", "seed",
    "arrays", "definitions", "parameters", "fields", "boundary", "equations", "update",
    "time",   "diagnostics", "checkpoint", "output", "expect"};

static void declare(Lowering *lowering, const char *name, SymbolKind kind, int index, Place place) {
    Symbols *symbols = lowering->symbols;
    *APPEND(symbols->all, symbols->count) =
        (Symbol){.name = name, .kind = kind, .index = index, .place = place};
}

static void declare_built_ins(Lowering *lowering) {
    for (size_t kind = 0; kind < COUNT_OF(axis_names); kind++)
        for (int axis = 0; axis < AXES; axis++)
            declare(lowering, axis_names[kind][axis], SYMBOL_SIZE + kind, axis, (Place){0});
    for (size_t i = 0; i < COUNT_OF(single_names); i++)
        declare(lowering, single_names[i], SYMBOL_DT + i, 0, (Place){0});
    for (size_t i = 0; i < COUNT_OF(reserved_names); i++)
        declare(lowering, reserved_names[i], SYMBOL_RESERVED, 0, (Place){0});
}

static Status declare_formulas(Lowering *lowering, const NamedFormulas *formulas, SymbolKind kind,
                               int first_index, const char *group) {
    for (int i = 0; i < formulas->count; i++) {
        const NamedFormula *named = &formulas->items[i];
        declare(lowering, named->name, kind, first_index + i, named->value.place);
        TRY(lowering_parse(lowering, &named->value,
                           lowering_string(lowering, "%s.%s", group, named->name), FORM_EXPRESSION,
                           &lowering->symbols->all[lowering->symbols->count - 1].source));
    }
    return STATUS_OK;
}

static Status declare_functions(Lowering *lowering) {
    const Formulas *functions = &lowering->model->functions;
    for (int i = 0; i < functions->count; i++) {
        Source *source = arena_new(&lowering->scratch, 1, sizeof *source);
        TRY(parser_read(&functions->items[i], lowering_string(lowering, "functions[%d]", i),
                        FORM_FUNCTION, &lowering->scratch, source, lowering->error));
        source->setting = lowering_string(lowering, "functions.%s", source->function_name);
        source->first_draw = -1;
        declare(lowering, source->function_name, SYMBOL_FUNCTION, i, source->place);
        lowering->symbols->all[lowering->symbols->count - 1].source = source;
    }
    return STATUS_OK;
}

static bool is_taken(const Lowering *lowering, const char *name) {
    const NamedFormulas *values = &lowering->model->diagnostics.values;
    bool taken = false;
    for (int i = 0; i < lowering->symbols->count; i++)
        taken |= strcmp(lowering->symbols->all[i].name, name) == 0;
    for (int i = 0; i < values->count; i++)
        taken |= strcmp(values->items[i].name, name) == 0;
    return taken;
}

// They yield to the user's names. Returns the number of the next series.
static int declare_solve_series(Lowering *lowering, int number) {
    const Model *model = lowering->model;
    for (const ModelField *field = model->fields; field < model->fields + model->field_count;
         field++)
        for (int i = 0, count = solve_series_count(model, field->name); i < count; i++) {
            const char *name =
                lowering_string(lowering, "%s_%s", field->name, solve_series_names[i]);
            if (is_taken(lowering, name))
                continue;
            declare(lowering, name, SYMBOL_SERIES, number++, field->place);
            lowering->symbols->all[lowering->symbols->count - 1].saved =
                lowering_string(lowering, "%s.%s", field->name, solve_series_names[i]);
        }
    return number;
}

static Status declare_series(Lowering *lowering) {
    static const char *const suffixes[SERIES_PER_FIELD] = {"min", "max", "mean", "diag_min"};
    const Model *model = lowering->model;
    int standard = model->field_count * SERIES_PER_FIELD;
    for (int i = 0; i < standard; i++) {
        const ModelField *field = &model->fields[i / SERIES_PER_FIELD];
        declare(lowering,
                lowering_string(lowering, "%s_%s", field->name, suffixes[i % SERIES_PER_FIELD]),
                SYMBOL_SERIES, i, field->place);
    }
    for (int i = 0; i < model->scalars.count; i++)
        declare(lowering, model->scalars.items[i].name, SYMBOL_SCALAR, standard + i,
                model->scalars.items[i].value.place);
    // Their noise is numbered apart, so that a new series does not change the fields.
    int64_t draws = lowering->draws;
    lowering->draws = INT64_C(1) << 32;
    TRY(declare_formulas(lowering, &model->diagnostics.values, SYMBOL_SERIES,
                         declare_solve_series(lowering, standard + model->scalars.count),
                         "diagnostics.values"));
    lowering->draws = draws;
    for (Symbol *symbol = lowering->symbols->all;
         symbol < lowering->symbols->all + lowering->symbols->count; symbol++)
        if (symbol->kind == SYMBOL_SCALAR || symbol->kind == SYMBOL_SERIES)
            *APPEND(lowering->series, lowering->program->series_count) =
                (Series){.name = lowering_keep(lowering, symbol->name), .previous_scalar = -1};
    return STATUS_OK;
}

static void declare_point(Lowering *lowering) {
    for (int i = 0; i < lowering->symbols->count; i++)
        if (strcmp(lowering->symbols->all[i].name, "ip") == 0)
            return;
    declare(lowering, "ip", SYMBOL_POINT, 0, (Place){0});
}

static int by_name(const void *a, const void *b) {
    const Symbol *first = *(Symbol *const *)a, *second = *(Symbol *const *)b;
    int order = strcmp(first->name, second->name);
    return order ? order : (first > second) - (first < second);
}

const char *symbol_kind_words(const Symbol *symbol) {
    static const char *const words[] = {"a parameter",  "an index", "a function",
                                        "a definition", "an array", "a family of fields",
                                        "a field",      "a record", "a set of points",
                                        "a scalar",     "a series"};
    if (symbol->kind == SYMBOL_SERIES && !symbol->source)
        return "one of a field's standard series";
    return symbol->kind <= SYMBOL_SERIES ? words[symbol->kind] : "a built-in name";
}

static Status check_names(Lowering *lowering) {
    const Symbols *symbols = lowering->symbols;
    for (const Symbol *symbol = symbols->all; symbol < symbols->all + symbols->count; symbol++) {
        if (!token_is_name(symbol->name))
            return error_at(lowering->error, symbol->place,
                            "'%.80s' cannot be a name: use letters, digits and _, with no digit "
                            "first",
                            symbol->name);
        const Symbol *first = symbols_named(lowering, symbol->name);
        if (first != symbol && first->kind > SYMBOL_SERIES)
            return error_at(lowering->error, symbol->place,
                            "the name '%s' is reserved: choose another for %s", symbol->name,
                            symbol_kind_words(symbol));
        if (first != symbol)
            return error_at(lowering->error, symbol->place,
                            "the name '%.80s' is used twice: for %s here, and for %s at %s:%d",
                            symbol->name, symbol_kind_words(symbol), symbol_kind_words(first),
                            first->place.file, first->place.line);
    }
    return STATUS_OK;
}

Status symbols_declare(Lowering *lowering) {
    const Model *model = lowering->model;
    Symbols *symbols = lowering->symbols = memory_new(1, sizeof *symbols);
    declare_built_ins(lowering);
    TRY(declare_formulas(lowering, &model->parameters, SYMBOL_PARAMETER, 0, "parameters"));
    TRY(declare_formulas(lowering, &model->definitions, SYMBOL_DEFINITION, 0, "definitions"));
    TRY(declare_formulas(lowering, &model->indices, SYMBOL_RANGE, 0, "indices"));
    TRY(declare_functions(lowering));
    for (int i = 0; i < lowering->families->count; i++)
        declare(lowering, lowering->families->items[i].name, SYMBOL_FAMILY, i,
                lowering->families->items[i].place);
    for (int i = 0; i < model->array_count; i++)
        declare(lowering, model->arrays[i].name, SYMBOL_ARRAY, i, model->arrays[i].place);
    for (int i = 0; i < model->field_count; i++)
        declare(lowering, model->fields[i].name, SYMBOL_FIELD, i, model->fields[i].place);
    for (int i = 0; i < model->point_set_count; i++)
        declare(lowering, model->points[i].name, SYMBOL_POINTS, i, model->points[i].place);
    TRY(declare_series(lowering));
    for (int i = 0; i < model->record_count; i++)
        declare(lowering, model->records[i].name, SYMBOL_RECORD, i, model->records[i].place);
    declare_point(lowering);

    symbols->sorted = memory_new((size_t)symbols->count, sizeof *symbols->sorted);
    for (int i = 0; i < symbols->count; i++)
        symbols->sorted[i] = &symbols->all[i];
    qsort(symbols->sorted, (size_t)symbols->count, sizeof *symbols->sorted, by_name);
    return check_names(lowering);
}

void symbols_free(Symbols *symbols) {
    if (!symbols)
        return;
    free(symbols->all);
    free(symbols->sorted);
    free(symbols->resolved);
    free(symbols);
}

// Of equal names, it finds the one declared first.
Symbol *symbols_find(const Lowering *lowering, const char *name, size_t length) {
    const Symbols *symbols = lowering->symbols;
    int low = 0, high = symbols->count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (strncmp(symbols->sorted[middle]->name, name, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    Symbol *found = low < symbols->count ? symbols->sorted[low] : NULL;
    return found && strncmp(found->name, name, length) == 0 && !found->name[length] ? found : NULL;
}

Symbol *symbols_named(const Lowering *lowering, const char *name) {
    return symbols_find(lowering, name, strlen(name));
}

Symbol *symbols_called(const Lowering *lowering, const Source *source, const Item *item) {
    if (item->kind != ITEM_CALL || lowering->model->functions.count == 0)
        return NULL;
    Symbol *symbol = symbols_find(lowering, source->text + item->at, (size_t)item->length);
    return symbol && symbol->kind == SYMBOL_FUNCTION ? symbol : NULL;
}

ExprId symbols_as_argument(Lowering *lowering, const Symbol *symbol) {
    return expression_add(
        &lowering->expressions,
        (Node){.op = (Op)EXPR_NAME, .slot = (int32_t)(symbol - lowering->symbols->all)});
}

Symbol *symbols_in_argument(const Lowering *lowering, ExprId id) {
    if (id == NO_NODE)
        return NULL;
    Node node = expression_node(&lowering->expressions, id);
    return (int)node.op == EXPR_NAME ? &lowering->symbols->all[node.slot] : NULL;
}

const char *symbols_suggest(Lowering *lowering, const char *word, unsigned kinds) {
    const Symbols *symbols = lowering->symbols;
    Spelling spelling = {.word = word};
    for (int i = symbols->count - 1; i >= 0; i--) // the user's names win a tie
        if (kinds >> symbols->all[i].kind & 1)
            spelling_consider(&spelling, symbols->all[i].name);
    return spelling.nearest ? lowering_string(lowering, "; did you mean '%s'?", spelling.nearest)
                            : "";
}

bool symbols_on_missing_axis(const Lowering *lowering, const Symbol *symbol) {
    if (symbol->kind == SYMBOL_INDEX && symbol->index < lowering->array_axes)
        return false;
    return symbol->kind >= SYMBOL_SIZE && symbol->kind <= SYMBOL_INDEX &&
           symbol->index >= lowering->program->grid.dimensions;
}

// What to add to the message about an unknown name.
static const char *advise(Lowering *lowering, const char *word) {
    static const char *const habits[][2] = {{"time", "; the time is t"},
                                            {"e", "; Euler's number is exp(1)"},
                                            {"true", "; write 1 for true"},
                                            {"false", "; write 0 for false"},
                                            {"i", "; the indices are ix, iy and iz"},
                                            {"not", "; write !"}};
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (strcmp(word, habits[i][0]) == 0)
            return habits[i][1];
    return symbols_suggest(lowering, word, (1U << SYMBOL_RESERVED) - 1);
}

Status symbols_look_up(Lowering *lowering, const Source *source, const Item *item,
                       Symbol **symbol) {
    *symbol = symbols_find(lowering, source->text + item->at, (size_t)item->length);
    if (*symbol && (*symbol)->kind != SYMBOL_RESERVED) {
        (*symbol)->used = true;
        return STATUS_OK;
    }
    const char *word = lowering_string(lowering, "%.*s", SPELLING(source, item));
    return source_error(source, item->at, lowering->error, "unknown name '%s'%s", word,
                        advise(lowering, word));
}

Symbol *symbols_needed_by(const Lowering *lowering, const Source *source, int at) {
    const Item *item = &source->items[at];
    if (item->kind != ITEM_NAME)
        return symbols_called(lowering, source, item);
    if (item->argument ||
        (item->parent == at + 1 && item[1].kind == ITEM_CALL && item[1].operand_count == 1 &&
         source_spells(source, &item[1], "previous") &&
         !symbols_called(lowering, source, &item[1])))
        return NULL;
    return symbols_find(lowering, source->text + item->at, (size_t)item->length);
}

void symbols_set_resolved(Lowering *lowering, Symbol *symbol) {
    symbol->resolved = true;
    *APPEND(lowering->symbols->resolved, lowering->symbols->resolved_count) = symbol;
}

void symbols_reopen_functions(Lowering *lowering) {
    Symbols *symbols = lowering->symbols;
    for (Symbol *symbol = symbols->all; symbol < symbols->all + symbols->count; symbol++)
        if (symbol->kind == SYMBOL_FUNCTION) {
            symbol->resolving = symbol->resolved = false;
            symbol->waiting = NULL;
            symbol->next_item = 0;
        }
}

Symbol *symbols_of_kind(const Lowering *lowering, SymbolKind kind, int *count) {
    const Symbols *symbols = lowering->symbols;
    int first = 0;
    while (first < symbols->count && symbols->all[first].kind != kind)
        first++;
    for (*count = 0; first + *count < symbols->count && symbols->all[first + *count].kind == kind;)
        ++*count;
    return symbols->all + first;
}

void symbols_mark_deciding(const Lowering *lowering, const Source *source) {
    for (int i = 0; i < source->count; i++) {
        Symbol *symbol = symbols_needed_by(lowering, source, i);
        if (symbol)
            symbol->decides = true;
    }
}

void symbols_spread_roles(Lowering *lowering) {
    for (int i = lowering->symbols->resolved_count - 1; i >= 0; i--) {
        const Symbol *symbol = lowering->symbols->resolved[i];
        if (symbol->source && (symbol->decides || symbol->kind > SYMBOL_DEFINITION))
            symbols_mark_deciding(lowering, symbol->source);
    }
}
