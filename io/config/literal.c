#include "io/config/literal.h"

#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { WORD_OTHER, WORD_TRUTH, WORD_WHOLE, WORD_HEX, WORD_REAL } WordKind;

static size_t skip_digits(const char **at, const char *end, bool hex) {
    const char *begin = *at;
    while (*at < end && (hex ? isxdigit((unsigned char)**at) : isdigit((unsigned char)**at)))
        ++*at;
    return (size_t)(*at - begin);
}

static bool skip_one_of(const char **at, const char *end, const char *characters) {
    bool found = *at < end && **at && strchr(characters, **at);
    *at += found;
    return found;
}

// number = [sign] ("0x" hex | digits) ["L" | "LL"]
//        | [sign] [digits] ["." [digits]] ["e" [sign] digits]
static WordKind classify(const char *at, size_t length) {
    if ((length == 4 && !strncasecmp(at, "true", 4)) ||
        (length == 5 && !strncasecmp(at, "false", 5)))
        return WORD_TRUTH;
    const char *end = at + length;
    skip_one_of(&at, end, "+-");
    WordKind kind = end - at > 2 && !strncasecmp(at, "0x", 2) ? WORD_HEX : WORD_WHOLE;
    at += kind == WORD_HEX ? 2 : 0;
    size_t digits = skip_digits(&at, end, kind == WORD_HEX);
    if (kind == WORD_WHOLE && skip_one_of(&at, end, ".")) {
        kind = WORD_REAL;
        digits += skip_digits(&at, end, false);
    }
    if (kind != WORD_HEX && skip_one_of(&at, end, "eE")) {
        kind = WORD_REAL;
        skip_one_of(&at, end, "+-");
        if (!skip_digits(&at, end, false))
            return WORD_OTHER;
    }
    if (kind != WORD_REAL && skip_one_of(&at, end, "L"))
        skip_one_of(&at, end, "L");
    return digits && at == end ? kind : WORD_OTHER;
}

bool literal_is_word(const char *bytes, size_t length) {
    return classify(bytes, length) != WORD_OTHER;
}

static Status refuse_word(const Token *word, Error *error) {
    if (!strncmp(word->text, "−", strlen("−")) || !strncmp(word->text, "–", strlen("–")))
        return error_at(error, word->place, "`%.*s` starts with a typographic minus: write -",
                        TOKEN_SHOWN(*word));
    return error_at(error, word->place,
                    "`%.*s` is not a number: text and expressions go in double quotes",
                    TOKEN_SHOWN(*word));
}

Status literal_mend_word(const Token *word, Text *mended, Error *error) {
    WordKind kind = classify(word->text, word->length);
    if (kind == WORD_OTHER)
        return refuse_word(word, error);
    if (kind == WORD_TRUTH) {
        text_append(mended, word->text, word->length);
        return STATUS_OK;
    }
    char *digits_end;
    errno = 0;
    double value = strtod(word->text, &digits_end);
    if (isinf(value) || (value == 0 && errno == ERANGE))
        return error_at(error, word->place, "`%.*s` is too %s for a 64-bit floating-point number",
                        TOKEN_SHOWN(*word), value == 0 ? "small" : "large");
    if (kind != WORD_REAL && fabs(value) >= 0x1p53 && fabs(value) < 0x1p63) {
        text_printf(mended, "%lldL", strtoll(word->text, NULL, kind == WORD_HEX ? 16 : 10));
    } else if (kind == WORD_HEX) {
        text_printf(mended, "%.17e", value);
    } else {
        text_append(mended, word->text, (size_t)(digits_end - word->text));
        text_add(mended, kind == WORD_WHOLE ? "." : "");
    }
    return STATUS_OK;
}

// Versions of libconfig differ over the other escapes, so there the backslash stands for itself.
static bool is_escape(const char *at) {
    return strchr("\\\"nrtf", at[1]) ||
           (at[1] == 'x' && isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3]));
}

Status literal_mend_string(const Token *string, Text *mended, Error *error) {
    for (const char *at = string->text, *end = at + string->length; at < end; at++) {
        if (*at == '\n')
            text_add(mended, "\\n");
        else if (*at != '\\')
            text_append(mended, at, 1);
        else if (!strncmp(at, "\\x00", 4))
            return error_at(error, string->place, "a string cannot hold \\x00");
        else if (is_escape(at))
            text_append(mended, at++, 2);
        else
            text_add(mended, "\\\\");
    }
    return STATUS_OK;
}

bool literal_key_takes_text(const char *key, size_t length) {
    static const char *const keys[] = {"title", "description", "units", "file", "dataset"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strlen(keys[i]) == length && !memcmp(keys[i], key, length))
            return true;
    return false;
}
