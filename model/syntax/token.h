// The words, numbers and signs of expressions and statements.
#ifndef CUSIM_MODEL_SYNTAX_TOKEN_H
#define CUSIM_MODEL_SYNTAX_TOKEN_H

#include "base/text.h"

#include <stdbool.h>

// A sign of one character is that character.
enum {
    TOKEN_END = 0,
    TOKEN_NUMBER = 256,
    TOKEN_NAME,
    TOKEN_WHERE,
    TOKEN_OR,
    TOKEN_AND,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_FOREIGN, // a character that has no meaning
};

typedef struct {
    int kind;
    int at, length;
    double number; // NaN if float64 cannot hold it
} Token;

// The first token at or after byte `at`.
Token token_read(const char *text, int at);

bool token_is_name(const char *word);

// Appends the shortest digits that read back as `number`.
void token_add_number(Text *out, double number);

// Appends `text` in a form that does not depend on its spacing or on how numbers are written.
void token_add_canonical(Text *out, const char *text);

#endif
