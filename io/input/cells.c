#include "io/input/cells.h"

#include "base/utf8.h"

#include <ctype.h>
#include <string.h>

bool cell_is(Cell cell, const char *text) {
    size_t length = strlen(text);
    return (size_t)(cell.end - cell.begin) == length && !memcmp(cell.begin, text, length);
}

Cells cells_start(const char *begin, const char *end) {
    return (Cells){.at = begin, .end = end, .separator = ',', .line_is_done = true};
}

static bool is_line_end(const Cells *cells, const char *at) {
    return at == cells->end || *at == '\n' || *at == '\r';
}

// Cells such as #N/A and #DIV/0! are missing numbers, which must not vanish as comments.
static bool is_spreadsheet_error(const Cells *cells, const char *hash) {
    const char *at = hash + 1;
    while (at < cells->end && (isupper((unsigned char)*at) || *at == '/' || *at == '0'))
        at++;
    size_t length = (size_t)(at - hash);
    return (length > 3 && at < cells->end && (*at == '!' || *at == '?')) ||
           (length == 4 && !memcmp(hash, "#N/A", 4)) || (length == 3 && !memcmp(hash, "#NV", 3));
}

static bool is_content_end(const Cells *cells, const char *at) {
    return is_line_end(cells, at) || (*at == '#' && !is_spreadsheet_error(cells, at));
}

static size_t blank_length(const Cells *cells, const char *at, bool with_tabs) {
    return with_tabs && at < cells->end && *at == '\t' ? 1 : utf8_blank(at, cells->end);
}

static const char *skip_blanks(const Cells *cells, const char *at, bool with_tabs) {
    for (size_t length; (length = blank_length(cells, at, with_tabs));)
        at += length;
    return at;
}

static bool is_comment_line(const Cells *cells) {
    const char *at = skip_blanks(cells, cells->at, true);
    return is_content_end(cells, at) || *at == '%' ||
           (cells->end - at >= 2 && !memcmp(at, "//", 2));
}

bool cells_next_line_or_comment(Cells *cells, bool *is_comment) {
    if (cells->line > 0) {
        while (!is_line_end(cells, cells->at))
            cells->at++;
        if (cells->end - cells->at >= 2 && !memcmp(cells->at, "\r\n", 2))
            cells->at++;
        cells->at += cells->at < cells->end;
    }
    if (cells->at == cells->end)
        return false;
    cells->line++;
    cells->column = 0;
    cells->line_is_done = false;
    *is_comment = is_comment_line(cells);
    if (*is_comment)
        cells->at = skip_blanks(cells, cells->at, true);
    while (*is_comment && cells->at < cells->end && *cells->at && strchr("#%/", *cells->at))
        cells->at++;
    return true;
}

bool cells_next_line(Cells *cells) {
    for (bool is_comment; cells_next_line_or_comment(cells, &is_comment);)
        if (!is_comment)
            return true;
    return false;
}

// A no-break space before three digits separates thousands, and so no cells.
static bool is_separator(const Cells *cells, const char *at) {
    if (cells->separator != ' ')
        return *at == cells->separator;
    size_t length = blank_length(cells, at, true), digits = 0;
    while (length > 1 && at + length + digits < cells->end &&
           isdigit((unsigned char)at[length + digits]))
        digits++;
    return length && digits != 3;
}

// The quote that closes the one at `at`, or NULL. A doubled quote is part of the text.
static const char *closing_quote(const Cells *cells, const char *at) {
    for (at++; !is_line_end(cells, at); at++) {
        if (*at != '"')
            continue;
        if (at + 1 == cells->end || at[1] != '"')
            return at;
        at++;
    }
    return NULL;
}

static Cell trim(const char *at, const char *end) {
    Cells bounds = {.end = end};
    at = skip_blanks(&bounds, at, true);
    Cell cell = {at, at, false};
    for (; at < end; at = skip_blanks(&bounds, at, true))
        cell.end = ++at;
    return cell;
}

bool cells_next(Cells *cells, Cell *cell) {
    if (cells->line_is_done)
        return false;
    bool by_blanks = cells->separator == ' ';
    const char *at = skip_blanks(cells, cells->at, !by_blanks && cells->separator != '\t');
    const char *quote = at < cells->end && *at == '"' ? closing_quote(cells, at) : NULL;
    const char *begin = at;
    for (at = quote ? quote + 1 : at; !is_content_end(cells, at) && !is_separator(cells, at);)
        at++;
    *cell = trim(begin, at);
    if (quote && cell->end == quote + 1) {
        *cell = trim(begin + 1, quote);
        cell->is_quoted = true;
    }
    if (by_blanks)
        at = skip_blanks(cells, at, false);
    cells->line_is_done = is_content_end(cells, at);
    // Spaces run together, but each tab ends a cell, so that an empty one is noticed.
    cells->at = at + (!cells->line_is_done && (!by_blanks || *at == '\t'));
    cells->column++;
    return true;
}

bool cells_line_has(const Cells *cells, char character) {
    bool quoted = false;
    for (const char *at = cells->at; quoted ? !is_line_end(cells, at) : !is_content_end(cells, at);
         at++) {
        if (!quoted && *at == character)
            return true;
        quoted ^= *at == '"';
    }
    return false;
}

char cells_guess_separator(const Cells *cells) {
    bool quoted = false, in_gap = false, gaps_separate = false;
    char previous = ',';
    for (const char *at = cells->at; !is_line_end(cells, at);) {
        if (!quoted && is_content_end(cells, at))
            break;
        size_t blank = blank_length(cells, at, true);
        if (!quoted && (*at == ';' || *at == '|'))
            return *at;
        if (!quoted && !blank) {
            gaps_separate |= in_gap && previous != ',' && *at != ',';
            previous = *at;
        }
        in_gap = !quoted && blank;
        quoted ^= *at == '"';
        at += blank ? blank : 1;
    }
    return gaps_separate ? ' ' : ',';
}
