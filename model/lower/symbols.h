// The one set of names.
#ifndef CUSIM_MODEL_LOWER_SYMBOLS_H
#define CUSIM_MODEL_LOWER_SYMBOLS_H

#include "model/lower/lowering.h"

typedef enum {
    // The user's. `index` counts within the kind.
    SYMBOL_PARAMETER,
    SYMBOL_RANGE, // one of `indices`, whose value is its size
    SYMBOL_FUNCTION,
    SYMBOL_DEFINITION,
    SYMBOL_ARRAY,
    SYMBOL_FAMILY,
    SYMBOL_FIELD,
    SYMBOL_RECORD,
    SYMBOL_POINTS,
    SYMBOL_SCALAR, // which is a series too, and counts among those
    SYMBOL_SERIES,
    // One an axis, which is `index`.
    SYMBOL_SIZE,
    SYMBOL_SPACING,
    SYMBOL_COORDINATE,
    SYMBOL_INDEX,

    SYMBOL_DT,
    SYMBOL_PI,
    SYMBOL_TIME,
    SYMBOL_STEP,
    SYMBOL_INTERIOR,
    SYMBOL_POINT,    // ip, unless the user has taken that name
    SYMBOL_RESERVED, // has no value
} SymbolKind;

typedef struct Symbol {
    const char *name;
    SymbolKind kind;
    int index;
    Place place;
    const Source *source; // its formula, or NULL
    const char *saved;    // of a solve's series: the name of its scalar
    struct Symbol *needs; // beyond those that the formula names
    ExprId value;         // once it is resolved
    ExprId symbolic; // the same, with dt as a variable. A function or array has one if it uses dt
    // For an array, or a definition with walls: binds its further formulas, once it has a value.
    Status (*finish)(Lowering *lowering, struct Symbol *symbol);
    bool resolving, resolved;
    struct Symbol *waiting; // while it is being resolved: the one that needs it
    int next_item;          // and how far the search for its own needs has come
    bool used, is_listed;
    bool decides; // a formula of ROLE_MODEL depends on it; complete after symbols_spread_roles
} Symbol;

// Declares every name, and parses the formulas of those that have one.
MUST_CHECK Status symbols_declare(Lowering *lowering);
void symbols_free(Symbols *symbols);

// NULL if there is none.
Symbol *symbols_find(const Lowering *lowering, const char *name, size_t length);
Symbol *symbols_named(const Lowering *lowering, const char *name);

// All of one of the user's kinds, as they were declared.
Symbol *symbols_of_kind(const Lowering *lowering, SymbolKind kind, int *count);

// The user's function that an item calls, or NULL.
Symbol *symbols_called(const Lowering *lowering, const Source *source, const Item *item);

// A name that has no value, such as an array's, as an argument; and its symbol, or NULL for any
// other expression.
ExprId symbols_as_argument(Lowering *lowering, const Symbol *symbol);
Symbol *symbols_in_argument(const Lowering *lowering, ExprId id);

// The symbol that an item names, or an error with the nearest name.
MUST_CHECK Status symbols_look_up(Lowering *lowering, const Source *source, const Item *item,
                                  Symbol **symbol);
// "; did you mean ...?" among the kinds in a bit mask, or an empty string.
const char *symbols_suggest(Lowering *lowering, const char *word, unsigned kinds);
// Such as "a parameter".
const char *symbol_kind_words(const Symbol *symbol);

bool symbols_on_missing_axis(const Lowering *lowering, const Symbol *symbol);

// The symbol that item `at` names or calls, or NULL. previous(name) does not need the value.
Symbol *symbols_needed_by(const Lowering *lowering, const Source *source, int at);

// Call it for a symbol after those that it needs.
void symbols_set_resolved(Lowering *lowering, Symbol *symbol);

// A function that a constant has called may name more than could be resolved then.
void symbols_reopen_functions(Lowering *lowering);

// Sets Symbol.decides on what a formula names, and at the end on all that those need.
void symbols_mark_deciding(const Lowering *lowering, const Source *source);
void symbols_spread_roles(Lowering *lowering);

#endif
