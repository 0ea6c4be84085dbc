// A growing, NUL-terminated buffer. A zeroed Text is empty.
#ifndef CUSIM_BASE_TEXT_H
#define CUSIM_BASE_TEXT_H

#include "base/error.h"

#include <stddef.h>

typedef struct {
    char *bytes;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);

// Appends a size such as "1.5 GiB".
void text_add_size(Text *text, double bytes);

// The contents, never NULL, valid until the next change.
const char *text_string(const Text *text);
void text_clear(Text *text);
void text_free(Text *text);

#endif
