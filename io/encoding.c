#include "io/encoding.h"

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

enum { BYTE_ORDER_MARK = 0xFEFF, REPLACEMENT = 0xFFFD, LAST_CHARACTER = 0x10FFFF };

typedef struct {
    const unsigned char *at, *end;
    int width; // of a code unit, in bytes
    bool big_endian;
} Decoder;

static Decoder detect(const char *bytes, size_t length) {
    const unsigned char *b = (const unsigned char *)bytes;
    Decoder decoder = {.at = b, .end = b + length, .width = 1};
    bool starts_as_ascii_16 = length >= 4 && !b[0] != !b[1] && !b[0] == !b[2] && !b[1] == !b[3];
    if (length >= 4 && (!memcmp(b, "\xFF\xFE\0\0", 4) || !memcmp(b, "\0\0\xFE\xFF", 4)))
        decoder.width = 4;
    else if (starts_as_ascii_16 ||
             (length >= 2 && (!memcmp(b, "\xFF\xFE", 2) || !memcmp(b, "\xFE\xFF", 2))))
        decoder.width = 2;
    decoder.big_endian = decoder.width > 1 && (b[0] == 0 || b[0] == 0xFE);
    return decoder;
}

bool encoding_is_wide(const char *bytes, size_t length) {
    return detect(bytes, length).width > 1;
}

static bool is_character(uint32_t code) {
    return code <= LAST_CHARACTER && (code < 0xD800 || code > 0xDFFF);
}

static uint32_t from_windows_1252(unsigned char byte) {
    static const uint16_t upper[32] = {
        0x20AC, 0xFFFD, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xFFFD, 0x017D, 0xFFFD, 0xFFFD, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0xFFFD, 0x017E, 0x0178};
    return byte >= 0x80 && byte < 0xA0 ? upper[byte - 0x80] : byte;
}

static uint32_t next_narrow(Decoder *decoder) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    unsigned char first = *decoder->at++;
    int more = (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0);
    if (more == 0 || first >= 0xF8 || decoder->end - decoder->at < more)
        return from_windows_1252(first);
    uint32_t code = first & (0x3FU >> more);
    for (int i = 0; i < more; i++) {
        if ((decoder->at[i] & 0xC0) != 0x80)
            return from_windows_1252(first);
        code = code << 6 | (decoder->at[i] & 0x3FU);
    }
    if (code < smallest[more] || !is_character(code))
        return from_windows_1252(first);
    decoder->at += more;
    return code;
}

static uint32_t next_unit(Decoder *decoder) {
    int width = decoder->width;
    if (decoder->end - decoder->at < width) {
        decoder->at = decoder->end;
        return REPLACEMENT;
    }
    uint32_t unit = 0;
    for (int i = 0; i < width; i++)
        unit = unit << 8 | decoder->at[decoder->big_endian ? i : width - 1 - i];
    decoder->at += width;
    return unit;
}

static uint32_t next_wide(Decoder *decoder) {
    uint32_t code = next_unit(decoder);
    if (code >= 0xD800 && code < 0xDC00) {
        Decoder ahead = *decoder;
        uint32_t low = next_unit(&ahead);
        if (low >= 0xDC00 && low <= 0xDFFF) {
            *decoder = ahead;
            return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        }
    }
    return is_character(code) ? code : REPLACEMENT;
}

static void append_character(Text *text, uint32_t code) {
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4];
    for (int i = more; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3F);
    bytes[0] = (unsigned char)(leads[more] | code);
    text_append(text, (const char *)bytes, (size_t)more + 1);
}

void encoding_decode(const char *bytes, size_t length, Text *text) {
    Decoder decoder = detect(bytes, length);
    text_append(text, "", 0);
    for (uint32_t previous = BYTE_ORDER_MARK; decoder.at < decoder.end;) {
        uint32_t code = decoder.width == 1 ? next_narrow(&decoder) : next_wide(&decoder);
        bool repeats = (code == '\n' && previous == '\r') ||
                       (code == BYTE_ORDER_MARK && previous == BYTE_ORDER_MARK);
        if (!repeats)
            append_character(text, code == '\r' ? '\n' : code);
        previous = code;
    }
}

size_t encoding_blank(const char *at, const char *end) {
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

int encoding_excerpt(const char *bytes, size_t length) {
    int shown = 60;
    if (length <= (size_t)shown)
        return (int)length;
    while (shown > 0 && (bytes[shown] & 0xC0) == 0x80)
        shown--;
    return shown;
}
