#include "io/config/mend.h"

#include "io/config/keys.h"
#include "io/config/literal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Lexer lexer;
    Mended *mended;
    const Notes *notes;
    int depth;
} Mender;

static Status mend_value(Mender *mender, const Token *key);

static void emit(Mender *mender, const char *text) {
    text_add(&mender->mended->text, text);
}

static void record_place(Mender *mender, Place place) {
    *APPEND(mender->mended->places, mender->mended->place_count) = place;
}

static Status unexpected(const Lexer *lexer, const char *wanted) {
    if (lexer->token.kind == TOKEN_END)
        return error_at(lexer->error, lexer->token.place, "expected %s, but the config ends here",
                        wanted);
    return error_at(lexer->error, lexer->token.place, "expected %s, but found `%.*s`", wanted,
                    TOKEN_SHOWN(lexer->token));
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
    if (key && (keys_take_text(key->text, key->length) || !memchr(right->text, '=', right->length)))
        return false;
    if ((!strncmp(start, "where", 5) && !is_word_character(start[5])) ||
        (end - left->text > 5 && !strncmp(end - 5, "where", 5) && !is_word_character(end[-6])))
        return false;
    return (is_word_character(end[-1]) || strchr(")]", end[-1])) && is_word_character(*start);
}

// strings = string {string}
static Status mend_strings(Mender *mender, const Token *key) {
    Lexer *lexer = &mender->lexer;
    emit(mender, "\"");
    while (lexer->token.kind == TOKEN_STRING) {
        Token piece = lexer->token;
        TRY(literal_mend_string(&piece, &mender->mended->text, lexer->error));
        TRY(lexer_advance(lexer));
        if (lexer->token.kind == TOKEN_STRING && lacks_comma(&piece, &lexer->token, key))
            return error_at(lexer->error, lexer->token.place,
                            "a comma is missing before %.*s, so it would be joined to the string "
                            "before it; a list is written (\"first\", \"second\")",
                            TOKEN_SHOWN(lexer->token));
    }
    emit(mender, "\"");
    return STATUS_OK;
}

static bool at_closer(const Lexer *lexer) {
    return lexer->token.kind == TOKEN_END || strchr("}])", lexer->token.kind);
}

static Status close_bracket(Lexer *lexer, const Token *opener) {
    int closer = opener->kind == '{' ? '}' : opener->kind == '[' ? ']' : ')';
    if (lexer->token.kind == closer)
        return lexer_advance(lexer);
    if (lexer->token.kind == TOKEN_END)
        return error_at(lexer->error, opener->place, "this `%c` is never closed: `%c` is missing",
                        opener->kind, closer);
    if (opener->place.line == lexer->token.place.line)
        return error_at(lexer->error, lexer->token.place, "expected `%c` but found `%c`", closer,
                        lexer->token.kind);
    return error_at(lexer->error, lexer->token.place,
                    "expected `%c`, to close the `%c` of line %d, but found `%c`", closer,
                    opener->kind, opener->place.line, lexer->token.kind);
}

// [0,25, 0,5] and [1,024] are well-formed lists, but hardly the ones that were meant. So a comma
// between two digits is suspect before a leading zero, or where the next comma has a space.
static bool is_suspect_comma(const char *comma) {
    size_t digits = strspn(comma + 1, "0123456789");
    const char *before = comma;
    while (isdigit((unsigned char)before[-1]))
        before--;
    if (!digits || before == comma || before[-1] == '.')
        return false;
    return (comma[1] == '0' && digits > 1) ||
           (!strncmp(comma + 1 + digits, ", ", 2) && isdigit((unsigned char)comma[digits + 3]));
}

static Status pass_comma(Mender *mender) {
    const Token *comma = &mender->lexer.token;
    if (mender->notes && is_suspect_comma(comma->text)) {
        notes_send(mender->notes, NOTE_WARNING, comma->place,
                   "a comma between digits separates two numbers here: if one was meant, write a "
                   "decimal point and no thousands separator; if two, add a space");
        mender->notes = NULL; // once is enough
    }
    return lexer_advance(&mender->lexer);
}

// items = [value {"," value} [","]]
static Status mend_items(Mender *mender) {
    Lexer *lexer = &mender->lexer;
    emit(mender, "(");
    for (const char *separator = ""; !at_closer(lexer); separator = ",") {
        emit(mender, separator);
        TRY(mend_value(mender, NULL));
        if (lexer->token.kind == ',')
            TRY(pass_comma(mender));
        else if (!at_closer(lexer))
            return unexpected(lexer, "a comma or the end of the list");
    }
    emit(mender, ")");
    return STATUS_OK;
}

// Passes what ends a setting, and catches what cannot follow its value.
static Status end_setting(Lexer *lexer, const Token *key, const Token *value) {
    bool after_comma = lexer->token.kind == ',', ended = false;
    for (; lexer->token.kind == ';' || lexer->token.kind == ','; ended = true)
        TRY(lexer_advance(lexer));
    const Token *next = &lexer->token;
    if (value->kind == TOKEN_WORD && after_comma && isdigit((unsigned char)*next->text))
        return error_at(
            lexer->error, value->place,
            "`%.*s` has a comma in its number: write a decimal point (%.*s.%.*s) and no "
            "thousands separator, or put a list in brackets",
            TOKEN_SHOWN(*key), TOKEN_SHOWN(*value), TOKEN_SHOWN(*next));
    if (after_comma && next->kind == TOKEN_STRING)
        return error_at(lexer->error, next->place,
                        "several values of `%.*s` need brackets: (\"first\", \"second\")",
                        TOKEN_SHOWN(*key));
    if (!ended && next->kind == TOKEN_WORD && strchr("+-*/^<>?", *next->text))
        return error_at(lexer->error, next->place,
                        "the expression for `%.*s` must be in one pair of double quotes",
                        TOKEN_SHOWN(*key));
    return STATUS_OK;
}

// setting = name ("=" | ":") value {";" | ","}
static Status mend_setting(Mender *mender) {
    Lexer *lexer = &mender->lexer;
    Token key = lexer->token;
    if (key.kind != TOKEN_WORD || isdigit((unsigned char)*key.text))
        return unexpected(lexer, key.kind == TOKEN_STRING ? "the name of a setting, without quotes"
                                                          : "the name of a setting");
    record_place(mender, key.place);
    token_quote(&mender->mended->text, key.text, key.length);
    emit(mender, ",");
    TRY(lexer_advance(lexer));
    if (lexer->token.kind != '=')
        return error_at(lexer->error, key.place, "expected `=` after `%.*s`", TOKEN_SHOWN(key));
    TRY(lexer_advance(lexer));
    Token value = lexer->token;
    TRY(mend_value(mender, &key));
    return end_setting(lexer, &key, &value);
}

// settings = {setting | ";"}
static Status mend_settings(Mender *mender) {
    Lexer *lexer = &mender->lexer;
    while (lexer->token.kind == ';')
        TRY(lexer_advance(lexer));
    emit(mender, "{m=(");
    for (const char *separator = ""; !at_closer(lexer); separator = ",") {
        emit(mender, separator);
        TRY(mend_setting(mender));
    }
    emit(mender, ");}");
    return STATUS_OK;
}

// value = word | strings | "{" settings "}" | "(" items ")" | "[" items "]"
static Status mend_value(Mender *mender, const Token *key) {
    Lexer *lexer = &mender->lexer;
    Token first = lexer->token;
    record_place(mender, first.place);
    if (first.kind == TOKEN_STRING)
        return mend_strings(mender, key);
    if (first.kind == TOKEN_WORD) {
        TRY(literal_mend_word(&first, &mender->mended->text, lexer->error));
        return lexer_advance(lexer);
    }
    if (first.kind != '{' && first.kind != '[' && first.kind != '(')
        return unexpected(lexer, "a value");
    if (++mender->depth > CONFIG_DEPTH_LIMIT)
        return error_at(lexer->error, first.place, "brackets are nested more than %d deep",
                        CONFIG_DEPTH_LIMIT);
    TRY(lexer_advance(lexer));
    TRY(first.kind == '{' ? mend_settings(mender) : mend_items(mender));
    mender->depth--;
    return close_bracket(lexer, &first);
}

Status mend_config(const Source *source, const Notes *notes, Mended *mended, Error *error) {
    *mended = (Mended){0};
    Mender mender = {.mended = mended, .notes = notes};
    TRY(lexer_start(&mender.lexer, source, error));
    record_place(&mender, mender.lexer.token.place);
    emit(&mender, "top=");
    TRY(mend_settings(&mender));
    emit(&mender, ";\n");
    const Token *last = &mender.lexer.token;
    if (last->kind != TOKEN_END)
        return error_at(error, last->place, "this `%c` closes nothing", last->kind);
    return STATUS_OK;
}

void mended_free(Mended *mended) {
    text_free(&mended->text);
    free(mended->places);
    *mended = (Mended){0};
}

Status mend_check(const Source *source, Error *error) {
    Mended mended;
    Status status = mend_config(source, NULL, &mended, error);
    mended_free(&mended);
    return status;
}
