#include "io/config/mend.h"

#include "io/config/literal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// A token, and what is around it.
typedef struct {
    Token previous, token;
    Token key, value; // the latest name, and the first token of its value
    Lexer next;
    Token openers[CONFIG_DEPTH_LIMIT];
    int depth;
} Window;

static bool is_any(const Token *token, const char *kinds) {
    return token->kind != TOKEN_END && strchr(kinds, token->kind);
}

static bool in_list(const Window *window) {
    return window->depth > 0 && window->openers[window->depth - 1].kind != '{';
}

static bool at_name(const Window *window) {
    return window->token.kind == TOKEN_WORD && window->next.token.kind == '=' &&
           !isdigit((unsigned char)*window->token.text);
}

static Status check_pair(const Token *opener, const Token *token, Error *error) {
    int closer = opener->kind == '{' ? '}' : opener->kind == '[' ? ']' : ')';
    if (token->kind == closer)
        return STATUS_OK;
    if (token->kind == TOKEN_END)
        return error_at(error, opener->place, "this `%c` is never closed: `%c` is missing",
                        opener->kind, closer);
    if (opener->place.line == token->place.line)
        return error_at(error, token->place, "expected `%c` but found `%c`", closer, token->kind);
    return error_at(error, token->place,
                    "expected `%c`, to close the `%c` of line %d, but found `%c`", closer,
                    opener->kind, opener->place.line, token->kind);
}

// Moves on by one token. A bracket itself counts as outside its pair.
static Status slide(Window *window) {
    Error *error = window->next.error;
    const Token *token = &window->token;
    if (is_any(token, "{[(")) {
        if (window->depth == CONFIG_DEPTH_LIMIT)
            return error_at(error, token->place, "brackets are nested more than %d deep",
                            CONFIG_DEPTH_LIMIT);
        window->openers[window->depth++] = *token;
    }
    window->previous = *token;
    window->token = window->next.token;
    TRY(lexer_advance(&window->next));
    if (at_name(window))
        window->key = *token;
    if (window->previous.kind == '=')
        window->value = *token;
    if (window->depth > 0 && (token->kind == TOKEN_END || is_any(token, "}])")))
        return check_pair(&window->openers[--window->depth], token, error);
    if (is_any(token, "}])"))
        return error_at(error, token->place, "this `%c` closes nothing", token->kind);
    return STATUS_OK;
}

static Status start(Window *window, const Source *source, Error *error) {
    *window = (Window){.token.kind = ';', .key.text = ""};
    TRY(lexer_start(&window->next, source, error));
    return slide(window);
}

// Fails, for a token that cannot stand where it does.
static Status refuse(const Window *window) {
    Error *error = window->next.error;
    const Token *previous = &window->previous, *token = &window->token, *key = &window->key;
    bool is_word = token->kind == TOKEN_WORD;
    const char *wanted = "the name of a setting";
    if (previous->kind == '=' || (in_list(window) && is_any(previous, "[(,")))
        wanted = at_name(window) && in_list(window) ? "a value (settings go in { })" : "a value";
    else if (in_list(window))
        wanted = "a comma or the end of the list";
    else if (previous->kind == ',' && window->value.kind == TOKEN_WORD &&
             isdigit((unsigned char)*token->text))
        return error_at(error, token->place,
                        "`%.*s` has a comma in its number: write a decimal point (%.*s.%.*s) and "
                        "no thousands separator, or put a list in brackets",
                        TOKEN_SHOWN(*key), TOKEN_SHOWN(window->value), TOKEN_SHOWN(*token));
    else if (previous->kind == ',' && token->kind == TOKEN_STRING && window->next.token.kind != '=')
        return error_at(error, token->place,
                        "several values of `%.*s` need brackets: (\"first\", \"second\")",
                        TOKEN_SHOWN(*key));
    else if (is_word && !is_any(previous, "{;,") && strchr("+-*/^<>?", *token->text))
        return error_at(error, token->place,
                        "the expression for `%.*s` must be in one pair of double quotes",
                        TOKEN_SHOWN(*key));
    else if (is_word && !isdigit((unsigned char)*token->text))
        return error_at(error, token->place, "expected `=` after `%.*s`", TOKEN_SHOWN(*token));
    else if (token->kind == TOKEN_STRING || (token->kind == '=' && previous->kind == TOKEN_STRING))
        wanted = "the name of a setting, without quotes";
    if (token->kind == TOKEN_END)
        return error_at(error, token->place, "expected %s, but the config ends here", wanted);
    return error_at(error, token->place, "expected %s, but found `%.*s`", wanted,
                    TOKEN_SHOWN(*token));
}

Status mend_explain(const Source *source, int line, Error *error) {
    Window window;
    TRY(start(&window, source, error));
    while (--line > 0 && window.token.kind != TOKEN_END)
        TRY(slide(&window));
    return refuse(&window);
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

// Adjacent strings are joined, which lets a long expression span lines. They were meant as two
// items if one ends with an operand and the next starts with another. `key` is NULL in a list.
static bool lacks_comma(const Token *left, const Token *right, const Token *key) {
    const char *end = left->text + left->length - 1, *start = right->text + 1;
    while (isspace((unsigned char)end[-1]))
        end--;
    while (isspace((unsigned char)*start))
        start++;
    if (key && (literal_key_takes_text(key->text, key->length) ||
                !memchr(right->text, '=', right->length)))
        return false;
    if ((!strncmp(start, "where", 5) && !is_word_character(start[5])) ||
        (end - left->text > 5 && !strncmp(end - 5, "where", 5) && !is_word_character(end[-6])))
        return false;
    return (is_word_character(end[-1]) || strchr(")]", end[-1])) && is_word_character(*start);
}

// What follows a number such as 0,25 at `at`, or NULL if there is none.
static const char *skip_comma_number(const char *at) {
    static const char digits[] = "0123456789";
    at += *at == '-';
    size_t whole = strspn(at, digits);
    size_t fraction = whole && at[whole] == ',' ? strspn(at + whole + 1, digits) : 0;
    const char *end = fraction ? at + whole + 1 + fraction : NULL;
    return end && *end != '.' ? end : NULL;
}

// [1,024] and [0,25, 0,5] are well-formed lists, but hardly the ones that were meant. [0,25, 1] may
// be either.
static void check_comma(const Window *window, Mended *mended) {
    const char *first = window->previous.text, *end = skip_comma_number(first);
    if (!end)
        return;
    const char *fraction = window->token.text + 1;
    bool is_pair = first[-1] != ',' && !strncmp(end, ", ", 2);
    const char *next_end = is_pair ? skip_comma_number(end + 2) : NULL;
    if ((*fraction == '0' && end - fraction > 1) ||
        (next_end && (*next_end != ',' || !isdigit((unsigned char)next_end[1]))))
        mended->wrong_comma = mended->wrong_comma.file ? mended->wrong_comma : window->token.place;
    else if (is_pair && isdigit((unsigned char)end[2]) && !mended->suspect_comma.file)
        mended->suspect_comma = window->token.place;
}

// A comma may end a list, and a setting may be followed by any number of separators.
static bool is_spare_separator(const Window *window) {
    if (in_list(window))
        return window->token.kind == ',' && is_any(&window->next.token, "])") &&
               !is_any(&window->previous, "[(,");
    return is_any(&window->previous, "{;,");
}

static Status mend_token(const Window *window, Text *text) {
    Error *error = window->next.error;
    const Token *previous = &window->previous, *token = &window->token;
    switch (token->kind) {
    case TOKEN_STRING:
        if (previous->kind == TOKEN_STRING &&
            lacks_comma(previous, token, in_list(window) ? NULL : &window->key))
            return error_at(error, token->place,
                            "a comma is missing before %.*s, so it would be joined to the string "
                            "before it; a list is written (\"first\", \"second\")",
                            TOKEN_SHOWN(*token));
        return literal_mend_string(token, text, error);
    case TOKEN_WORD:
        if (at_name(window)) {
            text_add(text, "},{key=");
            token_quote(text, token->text, token->length);
            text_add(text, ";value");
        } else if (previous->kind == '=' || in_list(window)) {
            return literal_mend_word(token, text, error);
        } else {
            text_add(text, "?"); // which libconfig refuses
        }
        break;
    case '{': text_add(text, "({"); break;
    case '}': text_add(text, "})"); break;
    case '[': text_add(text, "("); break;
    case ']': text_add(text, ")"); break;
    default:
        if (!is_any(token, ";,") || !is_spare_separator(window))
            text_append(text, token->text, 1);
    }
    return STATUS_OK;
}

Status mend_config(const Source *source, Mended *mended, Error *error) {
    *mended = (Mended){0};
    Window window;
    const Token *token = &window.token;
    TRY(start(&window, source, error));
    *APPEND(mended->places, mended->place_count) = token->place;
    text_add(&mended->text, "top=({");
    while (token->kind != TOKEN_END) {
        TRY(mend_token(&window, &mended->text));
        text_add(&mended->text, "\n");
        mended->token_count++;
        bool is_joined = token->kind == TOKEN_STRING && window.previous.kind == TOKEN_STRING;
        if (is_any(token, "w\"{[(") && !is_joined)
            *APPEND(mended->places, mended->place_count) = token->place;
        if (token->kind == ',' && in_list(&window))
            check_comma(&window, mended);
        TRY(slide(&window));
    }
    text_add(&mended->text, "});");
    return STATUS_OK;
}

void mended_free(Mended *mended) {
    text_free(&mended->text);
    free(mended->places);
    *mended = (Mended){0};
}
