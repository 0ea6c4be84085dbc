#include "io/input/number.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 1100 }; // enough for any double written out in full

typedef struct {
    const char *at, *end;
    char *out; // the number as strtod wants it
    char thousands;
} Scanner;

static bool is_one_of(const char *begin, const char *end, const char *const *words, size_t count) {
    size_t length = (size_t)(end - begin);
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && !strncasecmp(begin, words[i], length))
            return true;
    return false;
}

static bool accept(Scanner *scanner, const char *text) {
    size_t length = strlen(text);
    if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, text, length) != 0)
        return false;
    scanner->at += length;
    return true;
}

static bool accept_minus(Scanner *scanner) {
    return !accept(scanner, "+") &&
           (accept(scanner, "-") || accept(scanner, "−") || accept(scanner, "–"));
}

static int copy_digits(Scanner *scanner) {
    int count = 0;
    for (; scanner->at < scanner->end && isdigit((unsigned char)*scanner->at); count++)
        *scanner->out++ = *scanner->at++;
    return count;
}

// Passes a point, a comma, or (as ' ') what can only separate thousands. Gives 0 for none.
static char accept_mark(Scanner *scanner) {
    if (accept(scanner, ".") || accept(scanner, ","))
        return scanner->at[-1];
    size_t blank = utf8_blank(scanner->at, scanner->end);
    scanner->at += blank;
    return blank || accept(scanner, "'") || accept(scanner, "’") ? ' ' : 0;
}

// Passes groups of three digits, unless they are one group that can be a fraction.
static void copy_thousands(Scanner *scanner, Number *number) {
    Scanner ahead = *scanner, last = *scanner;
    char separator = accept_mark(&ahead), next = separator;
    int groups = 0;
    while (next && next == separator && copy_digits(&ahead) == 3) {
        groups++;
        last = ahead;
        next = accept_mark(&ahead);
    }
    if (groups == 1 && separator != ' ' && separator != scanner->thousands && !next) {
        number->doubtful = last.at == last.end;
    } else if (groups) {
        *scanner = last;
        number->grouped = separator != ' ';
        number->mark = separator == ' ' ? 0 : separator == '.' ? ',' : '.';
    }
}

static bool copy_mantissa(Scanner *scanner, Number *number) {
    const char *first = scanner->at;
    int digits = copy_digits(scanner);
    if (digits >= 1 && digits <= 3 && *first != '0')
        copy_thousands(scanner, number);
    char mark = accept_mark(scanner);
    if (!mark)
        return digits > 0;
    if (mark == ' ' || (number->mark && mark != number->mark))
        return false;
    number->mark = mark;
    *scanner->out++ = '.';
    int fraction = copy_digits(scanner);
    return fraction > 0 || (digits > 0 && mark == '.');
}

static bool copy_exponent(Scanner *scanner) {
    if (scanner->at == scanner->end)
        return true;
    int letter = tolower((unsigned char)*scanner->at++);
    *scanner->out++ = 'e';
    if (accept_minus(scanner))
        *scanner->out++ = '-';
    return (letter == 'e' || letter == 'd') && copy_digits(scanner) && scanner->at == scanner->end;
}

bool number_parse(const char *begin, const char *end, char thousands, Number *number) {
    static const char *const infinities[] = {"inf", "infinity"}, *const nans[] = {"nan"};
    static const char *const truths[] = {"true", "false"};
    *number = (Number){0};
    if (end - begin > LONGEST_NUMBER)
        return false;
    char plain[LONGEST_NUMBER + 1];
    Scanner scanner = {begin, end, plain, thousands};
    bool negative = accept_minus(&scanner);
    if (scanner.at < end && isalpha((unsigned char)*scanner.at)) {
        if (is_one_of(begin, end, truths, COUNT_OF(truths))) {
            *number = (Number){.value = is_one_of(begin, end, truths, 1), .is_truth = true};
            return true;
        }
        bool infinite = is_one_of(scanner.at, end, infinities, COUNT_OF(infinities));
        number->value = !infinite ? NAN : negative ? -INFINITY : INFINITY;
        return infinite || is_one_of(scanner.at, end, nans, COUNT_OF(nans));
    }
    if (!copy_mantissa(&scanner, number) || !copy_exponent(&scanner))
        return false;
    *scanner.out = '\0';
    double magnitude = strtod(plain, NULL);
    number->value = negative ? -magnitude : magnitude;
    return isfinite(magnitude);
}

bool number_is_missing(const char *begin, const char *end) {
    static const char *const words[] = {"NA", "N/A", "null", "none"};
    return is_one_of(begin, end, words, COUNT_OF(words)) || (begin < end && *begin == '#');
}

bool number_resembles(const char *begin, const char *end) {
    Scanner scanner = {.at = begin, .end = end};
    (void)(accept(&scanner, "(") || accept(&scanner, "<") || accept(&scanner, ">"));
    accept_minus(&scanner);
    accept(&scanner, ".");
    return scanner.at < end && isdigit((unsigned char)*scanner.at);
}

bool number_is_formula(const char *begin, const char *end) {
    int slashes = 0, points = 0;
    bool has_value = false, has_operator = false, is_date_or_range = false;
    for (Scanner scanner = {.at = begin, .end = end}; scanner.at < end;) {
        bool after_digit = scanner.at > begin && isdigit((unsigned char)scanner.at[-1]);
        if (accept(&scanner, "pi") || accept(&scanner, "sqrt(") || accept(&scanner, "exp(")) {
            has_value = has_operator = true;
            continue;
        }
        if (accept(&scanner, "−"))
            continue;
        unsigned char next = (unsigned char)*scanner.at++;
        bool is_suffix =
            after_digit && (scanner.at == end ? strchr("fj", next) : strchr("eEj", next));
        if ((isalpha(next) && !is_suffix) || next >= 0x80)
            return false;
        has_value |= isdigit(next) != 0;
        has_operator |= next && strchr("+*^(", next);
        is_date_or_range |= after_digit && (next == '-' || next == ':');
        slashes += next == '/';
        points += next == '.';
    }
    return has_value &&
           (has_operator || !(is_date_or_range || slashes > 1 || points > slashes + 1));
}
