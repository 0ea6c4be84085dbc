// Cuts a config into tokens.
#ifndef CUSIM_IO_CONFIG_LEXER_H
#define CUSIM_IO_CONFIG_LEXER_H

#include "base/utf8.h"
#include "io/config/source.h"

#include <stdbool.h>

// Punctuation is its own kind: one of = ; , { } [ ] ( ). A colon is '='.
enum { TOKEN_END = 0, TOKEN_WORD = 'w', TOKEN_STRING = '"' };

// A word is a name, a number or any other run of characters. A string keeps its quotes.
typedef struct {
    int kind;
    const char *text;
    size_t length;
    Place place;
} Token;

// The arguments for "%.*s" in a message.
#define TOKEN_SHOWN(token) utf8_excerpt((token).text, (token).length), (token).text

typedef struct {
    Token token;
    const char *previous_end; // of the token before
    SourceCursor cursor;
    Error *error;
} Lexer;

// Reads the first token.
MUST_CHECK Status lexer_start(Lexer *lexer, const Source *source, Error *error);
MUST_CHECK Status lexer_advance(Lexer *lexer);
// Moves past a word, a run of strings, or brackets and all that they hold.
MUST_CHECK Status lexer_skip_value(Lexer *lexer);

bool token_is(const Token *token, const char *word);

// Appends the bytes as a string token.
void token_quote(Text *text, const char *bytes, size_t length);

#endif
