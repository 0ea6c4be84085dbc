#include "base/utf8.h"

#include "base/memory.h"

#include <assert.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

enum { LAST_CHARACTER = 0x10FFFF };

void utf8_append(Text *text, const char *bytes, size_t length) {
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    assert((intptr_t)decoder != -1); // this pair is built into the C library
    text_append(text, "", 0);
    for (const char *end = bytes + length; bytes < end;) {
        wchar_t character = 0;
        char *in = (char *)bytes, *out = (char *)&character;
        size_t left = (size_t)(end - bytes), room = sizeof character;
        (void)iconv(decoder, &in, &left, &out, &room); // the room that is left tells the outcome
        bool is_character = room == 0 && character <= LAST_CHARACTER;
        if (is_character)
            text_append(text, bytes, (size_t)(in - bytes));
        else
            text_add(text, "\uFFFD");
        bytes = is_character ? in : bytes + 1;
    }
    (void)iconv_close(decoder); // fails only for a wrong descriptor
}

bool utf8_is_valid(const char *bytes, size_t length) {
    size_t ascii = 0;
    while (ascii < length && !(bytes[ascii] & 0x80))
        ascii++;
    if (ascii == length)
        return true;
    Text copy = {0};
    utf8_append(&copy, bytes, length);
    bool is_unchanged = copy.length == length;
    text_free(&copy);
    return is_unchanged;
}

void utf8_escape(Text *text, const char *string, const char *kept) {
    text_append(text, "", 0);
    for (size_t length; *string; string += length) {
        const unsigned char *bytes = (const unsigned char *)string;
        length = strnlen(string, 1 + (*bytes >= 0xC0) + (*bytes >= 0xE0) + (*bytes >= 0xF0));
        bool control = *bytes < ' ' || *bytes == 0x7F || (*bytes == 0xC2 && bytes[1] < 0xA0);
        if (control ? strchr(kept, *string) && length == 1 : utf8_is_valid(string, length)) {
            text_append(text, string, length);
        } else {
            text_printf(text, "\\x%02x", *bytes);
            length = 1;
        }
    }
}

size_t utf8_blank(const char *at, const char *end) {
    static const char *const wide[] = {"\u00A0", "\u2009", "\u200B", "\u202F", "\u3000", "\uFEFF"};
    if (at == end)
        return 0;
    if ((unsigned char)*at < 0x80)
        return *at == ' ' || *at == '\f' || *at == '\v' || *at == '\x1A'; // DOS ends files so
    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        size_t length = strlen(wide[i]);
        if ((size_t)(end - at) >= length && !memcmp(at, wide[i], length))
            return length;
    }
    return 0;
}

int utf8_excerpt(const char *bytes, size_t length) {
    int shown = 60;
    if (length <= (size_t)shown)
        return (int)length;
    while (shown > 0 && (bytes[shown] & 0xC0) == 0x80)
        shown--;
    return shown;
}
