#include "io/config/argument.h"

#include "io/config/literal.h"
#include "io/config/tree.h"

#include <ctype.h>
#include <string.h>

static void trim(const char **begin, const char **end) {
    while (*begin < *end && isspace((unsigned char)**begin))
        ++*begin;
    while (*begin < *end && isspace((unsigned char)(*end)[-1]))
        --*end;
}

// The first comma or closing bracket that is outside strings and inner brackets.
static const char *item_end(const char *at, const char *end) {
    bool quoted = false;
    for (int depth = 0; at < end; at++) {
        if (quoted && *at == '\\' && at + 1 < end)
            at++;
        else if (quoted || *at == '"')
            quoted ^= *at == '"';
        else if (depth == 0 && strchr(",)]}", *at))
            break;
        else
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    }
    return at;
}

// Tells a list from an expression in parentheses, such as (a + b) or (a + b) / (c + d).
static bool is_list(const char *begin, const char *end) {
    if (*begin != '[' && *begin != '(')
        return false;
    const char *first = begin + 1 + strspn(begin + 1, " \t"), *stop = item_end(begin + 1, end);
    bool several = false;
    for (; stop < end && *stop == ','; stop = item_end(stop + 1, end))
        several = true;
    return stop == end - 1 && (*begin == '[' || several || strchr("\"[{)", *first));
}

static void add_value(Text *value, const char *begin, const char *end, int depth) {
    trim(&begin, &end);
    size_t length = (size_t)(end - begin);
    if (length && depth <= CONFIG_DEPTH_LIMIT && is_list(begin, end)) {
        text_append(value, begin, 1);
        for (const char *item = begin + 1, *stop; item < end; item = stop + 1) {
            stop = item_end(item, end);
            add_value(value, item, stop, depth + 1);
            text_append(value, stop, 1);
            text_add(value, *stop == ',' ? " " : "");
        }
    } else if (!length || strchr("\"{[", *begin) || literal_is_word(begin, length)) {
        text_append(value, begin, length);
    } else {
        token_quote(value, begin, length);
    }
}

// A value must not carry a second setting, or a comment, into the text around it.
static Status check_one_value(const Source *setting, Error *error) {
    Lexer lexer;
    TRY(tree_check(setting, error));
    TRY(lexer_start(&lexer, setting, error));
    TRY(lexer_advance(&lexer));
    TRY(lexer_advance(&lexer));
    TRY(lexer_skip_value(&lexer));
    if (*lexer.previous_end)
        return error_at(error, lexer.token.place, "`%.60s` follows the value", lexer.previous_end);
    return STATUS_OK;
}

static bool has_decimal_comma(const char *begin, const char *end) {
    const char *comma = memchr(begin, ',', (size_t)(end - begin));
    return comma && literal_is_word(begin, (size_t)(comma - begin)) &&
           isdigit((unsigned char)comma[1]);
}

Status argument_to_value(const char *argument, bool is_text, Place place, Text *value,
                         Error *error) {
    const char *begin = argument, *end = begin + strlen(begin);
    trim(&begin, &end);
    if (!is_text && begin == end)
        return error_at(error, place, "the value is missing after `=`");
    if (!is_text && has_decimal_comma(begin, end))
        return error_at(error, place,
                        "a comma in a number: write a decimal point, or put a list in brackets");
    Source setting = {0};
    source_append(&setting, "v=", 2, place);
    if (is_text && !(end - begin > 1 && *begin == '"' && end[-1] == '"'))
        token_quote(&setting.text, begin, (size_t)(end - begin));
    else
        add_value(&setting.text, begin, end, 0);
    Status status = check_one_value(&setting, error);
    text_add(value, setting.text.bytes + 2);
    source_free(&setting);
    return status;
}
