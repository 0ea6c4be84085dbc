#include "model/syntax/source.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { EXCERPT_WIDTH = 90 };

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

// Shows the text around byte `at` on one line, and a caret on the next.
static void add_excerpt(Text *out, const char *text, int at) {
    int length = (int)strlen(text);
    int begin = at > EXCERPT_WIDTH * 2 / 3 && length > EXCERPT_WIDTH ? at - EXCERPT_WIDTH / 2 : 0;
    while (begin > 0 && continues_character(text[begin]))
        begin--;
    text_add(out, begin > 0 ? "\n    ... " : "\n    ");
    int column = begin > 0 ? 8 : 4, end = begin;
    for (; end < length && (end < begin + EXCERPT_WIDTH || continues_character(text[end])); end++) {
        text_append(out, (unsigned char)text[end] < ' ' ? " " : text + end, 1);
        column += end < at && !continues_character(text[end]);
    }
    text_add(out, end < length ? " ..." : "");
    if (at != NOWHERE)
        text_printf(out, "\n%*s^", column, "");
}

static void compose(Text *out, const Source *source, int at, const char *message) {
    text_printf(out, "%.200s: %s", source->setting, message);
    if (source->text)
        add_excerpt(out, source->text, at);
}

void source_fill_error(const Source *source, int at, Error *error, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    Text whole = {0};
    compose(&whole, source, at, message);
    error_fill(error, STATUS_INPUT, source->place, "%s", text_string(&whole));
    text_free(&whole);
}

void source_warn(const Source *source, int at, const Notes *notes, const char *message) {
    Text whole = {0};
    compose(&whole, source, at, message);
    notes_send(notes, NOTE_WARNING, source->place, "%s", text_string(&whole));
    text_free(&whole);
}

bool source_spells(const Source *source, const Item *item, const char *word) {
    return strlen(word) == (size_t)item->length &&
           memcmp(source->text + item->at, word, (size_t)item->length) == 0;
}

void source_operands(const Source *source, int end, int count, int *operands) {
    for (int i = count - 1; i >= 0; i--) {
        operands[i] = end - 1;
        end = source->items[end - 1].first;
    }
}

int source_start(const Source *source, int item) {
    int at = source->items[item].at;
    for (int i = source->items[item].first; i < item; i++)
        at = source->items[i].at < at ? source->items[i].at : at;
    return at;
}
