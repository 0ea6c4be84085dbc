#include "io/config/lexer.h"

#include <string.h>

static const char PUNCTUATION[] = "=:;,{}[]()";

static bool starts_with(const char *at, const char *prefix) {
    return *at == *prefix && !strncmp(at, prefix, strlen(prefix));
}

static Place place_of(Lexer *lexer, const char *at) {
    return source_place(&lexer->cursor, (size_t)(at - lexer->cursor.source->text.bytes));
}

static size_t space_length(const Lexer *lexer, const char *at) {
    const Text *text = &lexer->cursor.source->text;
    return *at == '\n' || *at == '\t' ? 1 : utf8_blank(at, text->bytes + text->length);
}

static bool starts_comment(const char *at) {
    return *at == '#' || (*at == '/' && (at[1] == '/' || at[1] == '*'));
}

static Status skip_space(Lexer *lexer, const char **cursor) {
    for (const char *at = *cursor;;) {
        size_t space = space_length(lexer, at);
        if (space) {
            at += space;
        } else if (starts_with(at, "/*")) {
            const char *close = at + 2;
            while (*close && !starts_with(close, "*/"))
                close++;
            if (!*close)
                return error_at(lexer->error, place_of(lexer, at),
                                "this comment is never closed: `*/` is missing");
            at = close + 2;
        } else if (starts_comment(at)) {
            while (*at && *at != '\n')
                at++;
        } else {
            *cursor = at;
            return STATUS_OK;
        }
    }
}

// A string may span lines. But one that then runs straight into other text has most likely lost
// its closing quote and ended at the opening quote of the next.
static Status scan_string(Lexer *lexer, const char **cursor) {
    const char *at = *cursor + 1;
    bool spans_lines = false;
    for (; *at && *at != '"'; at++) {
        at += *at == '\\' && at[1];
        spans_lines |= *at == '\n';
    }
    bool closed = *at == '"';
    if (closed && spans_lines) {
        const char *after = at + 1 + strspn(at + 1, " \t");
        closed = strchr("\n;,)]}\"", *after) || starts_comment(after);
    }
    if (!closed)
        return error_at(lexer->error, lexer->token.place,
                        "this string is never closed: a straight double quote (\") is missing");
    *cursor = at + 1;
    return STATUS_OK;
}

static Status scan_word(Lexer *lexer, const char **cursor) {
    static const char *const curly[] = {"“", "”", "„", "‘", "’", "‚", "«", "»", "´", "″"};
    const char *at = *cursor;
    for (;
         *at != '"' && !strchr(PUNCTUATION, *at) && !space_length(lexer, at) && !starts_comment(at);
         at++) {
        const char *wrong = *at == '\'' || *at == '`' ? "single" : NULL;
        for (size_t i = 0; (*at & 0x80) && i < COUNT_OF(curly); i++)
            if (starts_with(at, curly[i]))
                wrong = "curly";
        if (wrong)
            return error_at(lexer->error, lexer->token.place,
                            "%s quotes do not make a string: use straight double quotes (\")",
                            wrong);
    }
    *cursor = at;
    return STATUS_OK;
}

Status lexer_advance(Lexer *lexer) {
    Token *token = &lexer->token;
    const char *at = lexer->previous_end = token->text + token->length;
    TRY(skip_space(lexer, &at));
    *token = (Token){.kind = TOKEN_END, .text = at, .place = place_of(lexer, at)};
    if (*at == '"') {
        token->kind = TOKEN_STRING;
        TRY(scan_string(lexer, &at));
    } else if (*at && strchr(PUNCTUATION, *at)) {
        token->kind = *at == ':' ? '=' : *at;
        at++;
    } else if (*at) {
        token->kind = TOKEN_WORD;
        TRY(scan_word(lexer, &at));
    }
    token->length = (size_t)(at - token->text);
    return STATUS_OK;
}

Status lexer_start(Lexer *lexer, const Source *source, Error *error) {
    *lexer = (Lexer){.token.text = source->text.bytes, .cursor.source = source, .error = error};
    const char *nul = memchr(source->text.bytes, 0, source->text.length);
    if (nul)
        return error_at(error, place_of(lexer, nul),
                        "this file holds a NUL byte, as UTF-16 does: save the config as UTF-8");
    return lexer_advance(lexer);
}

Status lexer_skip_value(Lexer *lexer) {
    for (int depth = 0; lexer->token.kind != TOKEN_END;) {
        int kind = lexer->token.kind;
        depth += kind == '{' || kind == '[' || kind == '(';
        depth -= kind == '}' || kind == ']' || kind == ')';
        TRY(lexer_advance(lexer));
        if (depth <= 0 && (kind != TOKEN_STRING || lexer->token.kind != TOKEN_STRING))
            break;
    }
    return STATUS_OK;
}

bool token_is(const Token *token, const char *word) {
    return token->kind == TOKEN_WORD && strlen(word) == token->length &&
           !memcmp(token->text, word, token->length);
}

void token_quote(Text *text, const char *bytes, size_t length) {
    bool is_text = utf8_is_valid(bytes, length); // the name of a file need not be
    text_add(text, "\"");
    for (const char *at = bytes; at < bytes + length; at++) {
        if (*at == '"' || *at == '\\')
            text_printf(text, "\\%c", *at);
        else if ((unsigned char)*at < ' ' || (!is_text && (*at & 0x80)))
            text_printf(text, "\\x%02X", (unsigned char)*at);
        else
            text_append(text, at, 1);
    }
    text_add(text, "\"");
}
