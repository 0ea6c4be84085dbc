#include "model/syntax/token.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool starts_name(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static int name_length(const char *text) {
    int length = 0;
    while (starts_name(text[length]) || (length > 0 && is_digit(text[length])))
        length++;
    return length;
}

static int skip_digits(const char *text, int at) {
    while (is_digit(text[at]))
        at++;
    return at;
}

static Token read_number(const char *text, int at) {
    int end = skip_digits(text, at);
    if (text[end] == '.')
        end = skip_digits(text, end + 1);
    if (text[end] == 'e' || text[end] == 'E') {
        int digits = end + 1 + (text[end + 1] == '+' || text[end + 1] == '-');
        if (is_digit(text[digits]))
            end = skip_digits(text, digits);
    }
    errno = 0;
    // Left to itself, strtod would read on into "0x10".
    double number = end == at + 1 ? text[at] - '0' : strtod(text + at, NULL);
    bool lost = errno == ERANGE && (number == 0 || isinf(number));
    return (Token){TOKEN_NUMBER, at, end - at, lost ? NAN : number};
}

static Token read_sign(const char *text, int at) {
    static const struct {
        const char *spelling;
        int kind;
    } pairs[] = {{"||", TOKEN_OR},
                 {"&&", TOKEN_AND},
                 {"==", TOKEN_EQUAL},
                 {"!=", TOKEN_NOT_EQUAL},
                 {"<=", TOKEN_LESS_EQUAL},
                 {">=", TOKEN_GREATER_EQUAL},
                 {"**", '^'}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strncmp(text + at, pairs[i].spelling, 2) == 0)
            return (Token){.kind = pairs[i].kind, .at = at, .length = 2};
    if (strchr("+-*/^!<>=?:,()[]{}", text[at]))
        return (Token){.kind = text[at], .at = at, .length = 1};
    int length = 1;
    while (length < 4 && ((unsigned char)text[at + length] & 0xC0) == 0x80)
        length++;
    return (Token){.kind = TOKEN_FOREIGN, .at = at, .length = length};
}

Token token_read(const char *text, int at) {
    at += (int)strspn(text + at, " \t\r\n\f\v");
    if (!text[at])
        return (Token){.kind = TOKEN_END, .at = at};
    if (is_digit(text[at]) || (text[at] == '.' && is_digit(text[at + 1])))
        return read_number(text, at);
    int length = name_length(text + at);
    if (length == 0)
        return read_sign(text, at);
    bool where = length == 5 && strncmp(text + at, "where", 5) == 0;
    return (Token){.kind = where ? TOKEN_WHERE : TOKEN_NAME, .at = at, .length = length};
}

bool token_is_name(const char *word) {
    return word[0] && !word[name_length(word)];
}

void token_add_number(Text *out, double number) {
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    text_add(out, digits);
}

void token_add_canonical(Text *out, const char *text) {
    for (Token token = token_read(text, 0); token.kind != TOKEN_END;
         token = token_read(text, token.at + token.length)) {
        if (token.kind == TOKEN_NUMBER)
            token_add_number(out, token.number);
        else if (token.kind == TOKEN_WHERE)
            text_add(out, " where ");
        else if (token.kind == '^')
            text_add(out, "^");
        else
            text_append(out, text + token.at, (size_t)token.length);
    }
}
