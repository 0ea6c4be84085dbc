// Text is UTF-8.
#ifndef CUSIM_BASE_UTF8_H
#define CUSIM_BASE_UTF8_H

#include "base/text.h"

#include <stdbool.h>

bool utf8_is_valid(const char *bytes, size_t length);

// Appends the bytes, with U+FFFD for each one that is not part of a character.
void utf8_append(Text *text, const char *bytes, size_t length);

// Appends the string so that it cannot steer a terminal: with \xNN for each byte of a control
// character, C1 included, or of none. The ASCII controls in `kept` stay.
void utf8_escape(Text *text, const char *string, const char *kept);

// The length of the blank that starts at `at`, or 0. Blanks include no-break and zero-width spaces
// and the byte-order mark, but not tabs or line ends.
size_t utf8_blank(const char *at, const char *end);

// How many of the bytes to quote in a message: all, or a few dozen that end with a character.
int utf8_excerpt(const char *bytes, size_t length);

#endif
