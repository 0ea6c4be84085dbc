#include "model/syntax/parser.h"

#include "model/syntax/token.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Brackets are what a user counts. Signs, powers and choices also nest, but need only a bound.
enum { DEEPEST_BRACKETS = 200, DEEPEST_RECURSION = 1000 };

typedef struct {
    Source *source;
    Form form;
    Error *error;
    Token token;
    Item *items;
    int count;
    int brackets, recursion;
    Token name, arguments[MOST_FUNCTION_ARGUMENTS]; // of a function
} Parser;

typedef enum { LEVEL_OR, LEVEL_AND, LEVEL_COMPARISON, LEVEL_SUM, LEVEL_PRODUCT, LEVELS } Level;

typedef struct {
    int token;
    Level level;
    Op op;
    bool swapped;
} Infix;

static const Infix infixes[] = {
    {TOKEN_OR, LEVEL_OR, OP_OR, false},
    {TOKEN_AND, LEVEL_AND, OP_AND, false},
    {'<', LEVEL_COMPARISON, OP_LESS, false},
    {'>', LEVEL_COMPARISON, OP_LESS, true},
    {TOKEN_LESS_EQUAL, LEVEL_COMPARISON, OP_LESS_EQUAL, false},
    {TOKEN_GREATER_EQUAL, LEVEL_COMPARISON, OP_LESS_EQUAL, true},
    {TOKEN_EQUAL, LEVEL_COMPARISON, OP_EQUAL, false},
    {TOKEN_NOT_EQUAL, LEVEL_COMPARISON, OP_NOT_EQUAL, false},
    {'+', LEVEL_SUM, OP_ADD, false},
    {'-', LEVEL_SUM, OP_SUBTRACT, false},
    {'*', LEVEL_PRODUCT, OP_MULTIPLY, false},
    {'/', LEVEL_PRODUCT, OP_DIVIDE, false},
};

#define fail(parser, ...)                                                                          \
    source_error((parser)->source, (parser)->token.at, (parser)->error, __VA_ARGS__)

// Returns the token that it passes.
static Token advance(Parser *parser) {
    Token passed = parser->token;
    parser->token = token_read(parser->source->text, passed.at + passed.length);
    return passed;
}

static bool accept(Parser *parser, int kind) {
    bool found = parser->token.kind == kind;
    if (found)
        advance(parser);
    return found;
}

static bool at_word(const Parser *parser, const char *word) {
    Item item = {.at = parser->token.at, .length = parser->token.length};
    return source_spells(parser->source, &item, word);
}

static Item *emit(Parser *parser, ItemKind kind, Token token, int operand_count) {
    int first = parser->count;
    for (int i = 0; i < operand_count; i++) {
        parser->items[first - 1].parent = parser->count;
        first = parser->items[first - 1].first;
    }
    Item *item = APPEND(parser->items, parser->count);
    *item = (Item){.kind = kind,
                   .at = token.at,
                   .length = token.length,
                   .operand_count = operand_count,
                   .first = first,
                   .number = token.number};
    return item;
}

static bool assignment_follows(const Parser *parser) {
    Token token = parser->token;
    while (token.kind != TOKEN_END && token.kind != '=')
        token = token_read(parser->source->text, token.at + token.length);
    return token.kind == '=';
}

// What a token that is out of place was probably meant as, or NULL.
static const char *advice(const Parser *parser) {
    static const char *const habits[][2] = {
        {"%", "write mod(a, b)"},
        {"&", "write &&"},
        {"and", "write &&"},
        {"|", "write || for \"or\", or abs(a)"},
        {"or", "write ||"},
        {"~", "write ! or !="},
        {"if", "write condition ? a : b"},
        {"@", "write matmul(a, b)"},
        {";", "give each statement as a string of its own, in a list"},
        {"#", "a comment goes outside the quotes"},
        {"−", "write a plain hyphen for minus"},
        {"–", "write a plain hyphen for minus"},
        {"×", "write *"},
        {"·", "write *"},
        {"²", "write ^2"},
        {"³", "write ^3"},
        {"π", "write pi"},
        {"\xC2\xA0", "it is a no-break space; write a plain one"},
        {"where", "a condition goes at the end of a statement; elsewhere write c ? a : b"},
    };
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (at_word(parser, habits[i][0]))
            return habits[i][1];
    return NULL;
}

static Status unexpected(Parser *parser, const char *wanted) {
    if (parser->token.kind == TOKEN_END)
        return fail(parser, "expected %s, but the text ends", wanted);
    const char *hint = advice(parser);
    if (hint)
        return fail(parser, "unexpected '%.*s': %s", SPELLING(parser->source, &parser->token),
                    hint);
    return fail(parser, "expected %s, but found '%.*s'", wanted,
                SPELLING(parser->source, &parser->token));
}

// Reports what follows a complete expression in place of `wanted`.
static Status unexpected_after_expression(Parser *parser, const char *wanted) {
    int kind = parser->token.kind;
    bool starts_operand = kind == TOKEN_NAME || kind == TOKEN_NUMBER || kind == '(';
    if (advice(parser))
        return unexpected(parser, wanted);
    if (parser->form != FORM_EXPRESSION && parser->brackets == 0 && assignment_follows(parser))
        return fail(parser,
                    "a second '=' in one %s: either the comma between two of them is missing, or a "
                    "comparison needs ==",
                    parser->form == FORM_FUNCTION ? "function" : "statement");
    if (kind == '=')
        return fail(parser, "unexpected '=': to compare, write ==");
    if (kind == ',' && parser->items[parser->count - 1].kind == ITEM_NUMBER)
        return fail(parser, "unexpected comma: a number takes a decimal point");
    if (starts_operand)
        return fail(parser, "an operator is missing before '%.*s': a product needs *",
                    SPELLING(parser->source, &parser->token));
    return unexpected(parser, wanted);
}

static Status too_deep(Parser *parser) {
    return fail(parser, "the expression is nested more than %d deep", DEEPEST_BRACKETS);
}

static Status descend(Parser *parser, Status (*rule)(Parser *)) {
    if (++parser->recursion > DEEPEST_RECURSION)
        return too_deep(parser);
    TRY(rule(parser));
    parser->recursion--;
    return STATUS_OK;
}

static Status expression(Parser *parser);
static Status unary(Parser *parser);

// bracketed = open [expression {"," expression}] close
// With no `count`, it holds exactly one expression.
static Status bracketed(Parser *parser, int close, int *count) {
    if (++parser->brackets > DEEPEST_BRACKETS)
        return too_deep(parser);
    Token open = advance(parser);
    int found = 0;
    if (!count || parser->token.kind != close) {
        do {
            TRY(expression(parser));
            found++;
        } while (count && accept(parser, ','));
    }
    if (parser->token.kind == TOKEN_END)
        return source_error(parser->source, open.at, parser->error, "this '%c' is never closed",
                            open.kind);
    if (!accept(parser, close))
        return unexpected_after_expression(parser, (char[]){'\'', (char)close, '\'', '\0'});
    parser->brackets--;
    if (count)
        *count = found;
    return STATUS_OK;
}

// 1 + the place of a name among the function's arguments so far, or 0.
static int find_argument(const Parser *parser, Token name) {
    const char *text = parser->source->text;
    for (int i = 0; i < parser->source->argument_count; i++)
        if (parser->arguments[i].length == name.length &&
            memcmp(text + parser->arguments[i].at, text + name.at, (size_t)name.length) == 0)
            return 1 + i;
    return 0;
}

// named = name ["{" indices "}"]
static Status named(Parser *parser, Token name) {
    emit(parser, ITEM_NAME, name, 0)->argument = find_argument(parser, name);
    if (parser->token.kind != '{')
        return STATUS_OK;
    int count = 0;
    TRY(bracketed(parser, '}', &count));
    emit(parser, ITEM_ENTRY, name, 1 + count);
    return STATUS_OK;
}

// Tells sum{q}(e) from an entry of a user's array that is called sum.
static bool sum_follows(const Parser *parser) {
    const char *text = parser->source->text;
    Token token = parser->token;
    if (token.kind != '{')
        return false;
    do
        token = token_read(text, token.at + token.length);
    while (token.kind == TOKEN_NAME || token.kind == ',');
    return token.kind == '}' && token_read(text, token.at + token.length).kind == '(';
}

// sum = "sum" "{" name {"," name} "}" "(" expression ")"
static Status sum(Parser *parser, Token word) {
    int count = 0;
    for (advance(parser); count == 0 || accept(parser, ','); count++) {
        if (parser->token.kind != TOKEN_NAME)
            return unexpected(parser, "the name of an index");
        TRY(named(parser, advance(parser)));
    }
    if (!accept(parser, '}'))
        return unexpected(parser, "a comma or '}'");
    TRY(bracketed(parser, ')', NULL));
    for (; count > 0; count--)
        emit(parser, ITEM_SUM, word, 2);
    return STATUS_OK;
}

// primary = number | named | sum | name "(" arguments ")" | "(" expression ")"
static Status primary(Parser *parser) {
    if (parser->token.kind == '(')
        return bracketed(parser, ')', NULL);
    if (parser->token.kind == TOKEN_NUMBER) {
        if (isnan(parser->token.number))
            return fail(parser, "this number is outside the range of float64");
        emit(parser, ITEM_NUMBER, advance(parser), 0);
        return STATUS_OK;
    }
    if (parser->token.kind != TOKEN_NAME)
        return unexpected(parser, "a number, a name or '('");
    bool is_sum = at_word(parser, "sum");
    Token name = advance(parser);
    if (is_sum && sum_follows(parser))
        return sum(parser, name);
    if (parser->token.kind != '(')
        return named(parser, name);
    if (find_argument(parser, name))
        return source_error(parser->source, name.at, parser->error,
                            "'%.*s' is an argument here, not a function: a product needs *",
                            SPELLING(parser->source, &name));
    int count = 0;
    TRY(bracketed(parser, ')', &count));
    emit(parser, ITEM_CALL, name, count);
    return STATUS_OK;
}

// power = primary {"[" offsets "]"} ["^" unary]
static Status power(Parser *parser) {
    TRY(primary(parser));
    while (parser->token.kind == '[') {
        Token open = parser->token;
        int count = 0;
        TRY(bracketed(parser, ']', &count));
        emit(parser, ITEM_SHIFT, open, 1 + count);
    }
    if (parser->token.kind == '^') {
        Token sign = advance(parser);
        TRY(descend(parser, unary));
        emit(parser, ITEM_OPERATOR, sign, 2)->op = OP_POW;
    }
    return STATUS_OK;
}

// unary = ("-" | "+" | "!") unary | power
static Status unary(Parser *parser) {
    int kind = parser->token.kind;
    if (kind != '-' && kind != '+' && kind != '!')
        return power(parser);
    Token sign = advance(parser);
    TRY(descend(parser, unary));
    if (kind != '+')
        emit(parser, ITEM_OPERATOR, sign, 1)->op = kind == '-' ? OP_NEGATE : OP_NOT;
    return STATUS_OK;
}

static const Infix *infix_at(const Parser *parser, Level level) {
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (infixes[i].token == parser->token.kind && infixes[i].level == level)
            return &infixes[i];
    return NULL;
}

// binary(level) = binary(level + 1) {operator of that level, binary(level + 1)}
static Status binary(Parser *parser, Level level) {
    if (level == LEVELS)
        return unary(parser);
    TRY(binary(parser, level + 1));
    for (const Infix *infix = infix_at(parser, level); infix; infix = infix_at(parser, level)) {
        Token sign = advance(parser);
        TRY(binary(parser, level + 1));
        Item *item = emit(parser, ITEM_OPERATOR, sign, 2);
        item->op = infix->op;
        item->swapped = infix->swapped;
        if (level == LEVEL_COMPARISON && infix_at(parser, level))
            return fail(parser, "comparisons cannot be chained: write a < b && b < c");
    }
    return STATUS_OK;
}

// expression = binary {"?" expression ":" binary}, grouped from the right
static Status expression(Parser *parser) {
    Token question = {0};
    int choices = 0;
    TRY(binary(parser, LEVEL_OR));
    for (; parser->token.kind == '?'; choices++) {
        question = advance(parser);
        TRY(descend(parser, expression));
        if (!accept(parser, ':'))
            return unexpected_after_expression(parser, "the ':' of c ? a : b");
        TRY(binary(parser, LEVEL_OR));
    }
    for (; choices > 0; choices--)
        emit(parser, ITEM_OPERATOR, question, 3)->op = OP_SELECT;
    return STATUS_OK;
}

// rate = "d" named "/" "dt" "="
static Status rate_target(Parser *parser) {
    Token name = advance(parser);
    bool derivative =
        name.kind == TOKEN_NAME && name.length > 1 && parser->source->text[name.at] == 'd';
    if (derivative)
        TRY(named(parser, (Token){.at = name.at + 1, .length = name.length - 1}));
    derivative =
        derivative && accept(parser, '/') && at_word(parser, "dt") && accept(parser, TOKEN_NAME);
    if (!derivative || !accept(parser, '='))
        return source_error(parser->source, derivative ? parser->token.at : name.at, parser->error,
                            "an equation has the form dNAME/dt = expression; an assignment goes "
                            "in update, and a second derivative needs a second field");
    parser->source->target_count = 1;
    return STATUS_OK;
}

// targets = named {"," named} "="
static Status assignment_targets(Parser *parser) {
    do {
        if (parser->token.kind != TOKEN_NAME)
            return unexpected(parser, "the name of a field");
        TRY(named(parser, advance(parser)));
        parser->source->target_count++;
    } while (accept(parser, ','));
    if (accept(parser, '='))
        return STATUS_OK;
    int kind = parser->token.kind;
    const char *rest = parser->source->text + parser->token.at;
    if (kind == '[')
        return fail(parser, "a statement assigns a whole field: choose cells with where, as in "
                            "u = 0 where ix == 0");
    if (kind != TOKEN_END && strchr("+-*/", *rest) && rest[1] == '=')
        return fail(parser, "there is no %c=: write u = u %c ...", *rest, *rest);
    if (kind == '/')
        return fail(parser, "a rate such as du/dt = ... goes in equations");
    return unexpected(parser, "the '=' of field = expression");
}

// statement = (rate | targets) expression {"," expression} ["where" expression]
static Status statement(Parser *parser) {
    Source *source = parser->source;
    TRY(parser->form == FORM_RATE ? rate_target(parser) : assignment_targets(parser));
    for (int i = 0; i < source->target_count; i++) {
        if (i > 0 && !accept(parser, ','))
            return unexpected_after_expression(parser, "a comma and a value for each field");
        TRY(expression(parser));
    }
    if (parser->token.kind == ',' && !assignment_follows(parser))
        return fail(parser, "unexpected comma: there are more values than fields (a number takes "
                            "a decimal point)");
    source->has_condition = accept(parser, TOKEN_WHERE);
    return source->has_condition ? expression(parser) : STATUS_OK;
}

// equation = expression "=" expression ["where" expression]
static Status equation(Parser *parser) {
    TRY(expression(parser));
    Token sign = parser->token;
    if (!accept(parser, '='))
        return sign.kind == TOKEN_END || sign.kind == TOKEN_WHERE
                   ? fail(parser, "an equation has the form left = right, with a single '='")
                   : unexpected(parser, "an operator or '='");
    TRY(expression(parser));
    emit(parser, ITEM_OPERATOR, sign, 2)->op = OP_SUBTRACT;
    parser->source->has_condition = accept(parser, TOKEN_WHERE);
    return parser->source->has_condition ? expression(parser) : STATUS_OK;
}

// function = name "(" [name {"," name}] ")" "=" expression
static Status function(Parser *parser) {
    Source *source = parser->source;
    parser->name = parser->token;
    if (!accept(parser, TOKEN_NAME) || !accept(parser, '('))
        return fail(parser, "a function has the form name(a, b) = expression");
    while (!accept(parser, ')')) {
        if (source->argument_count > 0 && !accept(parser, ','))
            return unexpected(parser, "a comma or ')'");
        if (parser->token.kind != TOKEN_NAME)
            return unexpected(parser, "the name of an argument");
        if (find_argument(parser, parser->token))
            return fail(parser, "two arguments have this name");
        if (source->argument_count == MOST_FUNCTION_ARGUMENTS)
            return fail(parser, "this passes the limit of %d arguments", MOST_FUNCTION_ARGUMENTS);
        parser->arguments[source->argument_count++] = advance(parser);
    }
    return accept(parser, '=') ? expression(parser) : unexpected(parser, "'='");
}

static Status parse(Parser *parser, const Formula *formula) {
    if (!formula->text) {
        emit(parser, ITEM_NUMBER, (Token){.number = formula->number}, 0);
        return STATUS_OK;
    }
    advance(parser);
    TRY(parser->form == FORM_EXPRESSION ? expression(parser)
        : parser->form == FORM_FUNCTION ? function(parser)
        : parser->form == FORM_EQUATION ? equation(parser)
                                        : statement(parser));
    if (parser->token.kind != TOKEN_END)
        return unexpected_after_expression(parser, "an operator or the end");
    return STATUS_OK;
}

Status parser_read(const Formula *formula, const char *setting, Form form, Arena *arena,
                   Source *source, Error *error) {
    *source = (Source){.setting = setting, .text = formula->text, .place = formula->place};
    if (!formula->text && form != FORM_EXPRESSION)
        return source_error(source, NOWHERE, error, "a statement is text in quotes, not a number");
    Parser parser = {.source = source, .form = form, .error = error};
    Status status = parse(&parser, formula);
    if (status == STATUS_OK) {
        source->items = arena_copy(arena, parser.items, (size_t)parser.count, sizeof(Item));
        source->count = parser.count;
        if (form == FORM_FUNCTION)
            source->function_name =
                arena_string(arena, source->text + parser.name.at, (size_t)parser.name.length);
    }
    free(parser.items);
    return status;
}
