// One number of a text table, as programs and spreadsheets around the world write it.
#ifndef CUSIM_IO_INPUT_NUMBER_H
#define CUSIM_IO_INPUT_NUMBER_H

#include <stdbool.h>

typedef struct {
    double value;
    char mark;     // the decimal mark that the spelling implies: '.', ',' or 0 for none
    bool doubtful; // as in 1.234 and 1,234, the mark might separate thousands instead
    bool grouped;  // points or commas separate its thousands
    bool is_truth; // true or false
} Number;

// Takes either decimal mark, separated thousands, the exponents E and D, nan, inf, true and
// false. A lone point or comma is a decimal mark, unless it is `thousands`. A number too large for
// a double is refused.
bool number_parse(const char *begin, const char *end, char thousands, Number *number);

// Whether the text starts as a number does.
bool number_resembles(const char *begin, const char *end);

// Whether the text is a value that a number could be worked out from, such as 1/16, 5% or 2*pi. A
// date, a time, a range and a number with a unit are not.
bool number_is_formula(const char *begin, const char *end);

// Whether the text is a usual stand-in for a number, such as NA or #DIV/0!.
bool number_is_missing(const char *begin, const char *end);

#endif
