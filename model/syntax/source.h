// The text of one formula, its syntax, and errors that point into it.
#ifndef CUSIM_MODEL_SYNTAX_SOURCE_H
#define CUSIM_MODEL_SYNTAX_SOURCE_H

#include "base/text.h"
#include "model/graph.h"
#include "model/model.h"

typedef enum {
    ITEM_NUMBER,
    ITEM_NAME,
    ITEM_CALL,
    ITEM_SHIFT,
    ITEM_OPERATOR,
    ITEM_ENTRY, // w{i, j}: the name, then the indices
    ITEM_SUM,   // sum{q}(e): the name of the index, then the term
} ItemKind;

// Syntax is a list in postfix order, so that nothing but the parser needs recursion.
typedef struct {
    ItemKind kind;
    int at, length; // of its token in the text
    int operand_count;
    int first;    // the first item of the subexpression that this one ends
    int parent;   // the item that has this one as an operand, or 0
    int argument; // of a name in a function's body: 1 + its place among the arguments, or 0
    Op op;
    bool swapped; // a > b is b < a
    bool warned;  // of the first item: its formula has had the warning about equality
    union {
        double number;
        int64_t draw; // the ordinal of a call for noise, in the whole model
    };
} Item;

typedef struct {
    const char *setting; // such as "time.dt"
    const char *text;    // NULL for a plain number
    Place place;
    Item *items;
    int count;
    // A statement is its targets, then as many values, then maybe a condition.
    int target_count;
    bool has_condition;
    // A function has items for its body alone.
    const char *function_name;
    int argument_count;
    int64_t first_draw; // the ordinal of its first call for noise, or -1
} Source;

enum { MOST_FUNCTION_ARGUMENTS = 64 };

// The position of an error that concerns a whole formula.
enum { NOWHERE = -1 };

void source_fill_error(const Source *source, int at, Error *error, const char *format, ...)
    PRINTF_LIKE(4);
// Reports a mistake at byte `at`, showing the text with a caret. Evaluates to STATUS_INPUT.
#define source_error(source, at, error, ...)                                                       \
    (source_fill_error(source, at, error, __VA_ARGS__), STATUS_INPUT)

void source_warn(const Source *source, int at, const Notes *notes, const char *message);

// For "%.*s": an item's token, cut short if it is very long.
#define SPELLING(source, item)                                                                     \
    ((item)->length < 80 ? (item)->length : 80), (source)->text + (item)->at

bool source_spells(const Source *source, const Item *item, const char *word);

// The byte where the subexpression that ends at `item` starts, but for opening brackets.
int source_start(const Source *source, int item);

// Finds the last items of the `count` subexpressions that come just before item `end`.
void source_operands(const Source *source, int end, int count, int *operands);

#endif
