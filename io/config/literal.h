// Numbers, truth values and strings, rewritten so that every libconfig reads them as they are
// meant.
#ifndef CUSIM_IO_CONFIG_LITERAL_H
#define CUSIM_IO_CONFIG_LITERAL_H

#include "io/config/lexer.h"

// Whether the bytes have the form of a number, or are `true` or `false`.
bool literal_is_word(const char *bytes, size_t length);

// Whether a key of any section takes plain text, and no expression.
bool literal_key_takes_text(const char *key, size_t length);

// Appends a word. Numbers become floating-point, but for whole ones that a double would round.
MUST_CHECK Status literal_mend_word(const Token *word, Text *mended, Error *error);

// Appends a string, on one line.
MUST_CHECK Status literal_mend_string(const Token *string, Text *mended, Error *error);

#endif
