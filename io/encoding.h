// Text as editors and spreadsheets save it.
#ifndef CUSIM_IO_ENCODING_H
#define CUSIM_IO_ENCODING_H

#include "base/text.h"

#include <stdbool.h>

// Whether the bytes are UTF-16 or UTF-32, with or without a byte-order mark.
bool encoding_is_wide(const char *bytes, size_t length);

// Appends the text as UTF-8 with \n line ends and no byte-order mark. Bytes that are neither wide
// nor UTF-8 are taken as Windows-1252.
void encoding_decode(const char *bytes, size_t length, Text *text);

// The length of the blank that starts at `at`, or 0. Blanks include no-break and zero-width spaces
// but not tabs or line ends.
size_t encoding_blank(const char *at, const char *end);

// How many of the bytes to quote in a message: all, or a few dozen that end with a character.
int encoding_excerpt(const char *bytes, size_t length);

#endif
