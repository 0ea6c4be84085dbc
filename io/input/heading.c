#include "io/input/heading.h"

#include "base/numbers.h"
#include "base/utf8.h"

#include <string.h>
#include <strings.h>

// Excel's way to name the separator is a first line such as `sep=;`.
static char separator_declared_by(Cells cells) {
    size_t skipped = utf8_blank(cells.at, cells.end);
    const char *at = cells.at + skipped;
    at += at < cells.end && *at == '"';
    if (cells.end - at < 5 || strncasecmp(at, "sep=", 4) != 0 || !at[4] ||
        !strchr(",;|:\t ", at[4]))
        return 0;
    return at[4] == '\t' ? ' ' : at[4];
}

char heading_declared_separator(Cells start) {
    return cells_next_line(&start) ? separator_declared_by(start) : 0;
}

// Blanks may separate numbers that have decimal commas. Among words they are more likely to be part
// of a cell.
char heading_guess_separator(Cells line) {
    line.separator = cells_guess_separator(&line);
    if (line.separator != ' ' || !rows_scan(line, WHOLE_ROW).wrong.line)
        return line.separator;
    return cells_line_has(&line, '\t') ? '\t' : cells_line_has(&line, ',') ? ',' : ' ';
}

// A number among words, as in "Run 5 data", is usual in a heading.
bool heading_resembles_data(const Row *row, char separator, int64_t width) {
    int64_t numbers = row->numbers - row->truths,
            values = row->numbers + row->missing + row->formulas;
    if (!row->wrong.line)
        return false;
    if (row->filled != width)
        return (numbers > 1 && 3 * row->numeric > 2 * row->filled) ||
               (values > 1 && 3 * values > 2 * row->filled);
    if (2 * values > width)
        return true;
    if (numbers == 0)
        return width == 1 && row->numeric == 1;
    return separator != ' ' || 2 * row->numeric >= width;
}

Status heading_refuse(const DataFile *file, Spot spot, Error *error) {
    return rows_refuse(file, spot, "; if the line is a heading, start it with #", error);
}

// Checks the lines above the first row, but for one that is known to be the header.
static Status check_skipped(const DataFile *file, Cells line, const Layout *layout, int64_t header,
                            Error *error) {
    char declared = heading_declared_separator(line);
    Span span = layout->span;
    Row first = rows_scan(layout->first, span);
    int64_t width =
        least(first.extent.last, span.last) - greatest(first.extent.first, span.first) + 1;
    while (cells_next_line(&line) && line.line < first.line) {
        const char separators[] = {layout->first.separator,
                                   declared ? declared : cells_guess_separator(&line)};
        for (int i = 0; i < 2 && line.line != header; i++) {
            line.separator = separators[i];
            Row row = rows_scan(line, span);
            if (file->has_column ? row.columns == first.columns &&
                                       heading_resembles_data(&row, line.separator, 1)
                                 : heading_resembles_data(&row, line.separator, width))
                return heading_refuse(file, row.wrong, error);
        }
    }
    return STATUS_OK;
}

// Points to the first line that is nearly a row of numbers, if there is one.
static Status refuse_words(const DataFile *file, Cells line, Error *error) {
    char declared = heading_declared_separator(line);
    while (cells_next_line(&line)) {
        line.separator = declared ? declared : cells_guess_separator(&line);
        Row row = rows_scan(line, WHOLE_ROW);
        if (heading_resembles_data(&row, line.separator, row.filled))
            return rows_refuse(file, row.wrong, "; beside other text, `column` picks one column",
                               error);
    }
    return error_at(error, file->place, "%s holds no row of numbers", file->path);
}

// Whether a header names all columns of the row but its first.
static bool has_empty_corner(const Row *header, const Row *row) {
    Span named = header->extent;
    return row->extent.first && named.first == row->extent.first + 1 &&
           header->filled == named.last - named.first + 1 && named.last >= row->extent.last &&
           named.last <= row->columns;
}

bool heading_lacks_corner(const Row *header, const Row *row, char separator) {
    if (header->filled != header->columns || header->columns + 1 != row->columns)
        return false;
    return cell_is(header->opening, "V1") ||
           (header->quoted == header->columns && row->opening.is_quoted &&
            row->quoted < row->columns && (separator != ',' || header->columns > 1));
}

// The columns to the right of any labels, or the one of them that `column` counts to.
static Span span_after(const DataFile *file, int64_t labels) {
    int64_t first = labels + 1 + file->column;
    return (Span){first, file->has_column ? first : INT64_MAX};
}

static Layout plain_layout(const DataFile *file, Cells first, Cells top) {
    return (Layout){first, top, .span = span_after(file, 0)};
}

// Whether the header says that the row starts with a label. If so, the layout is changed to suit.
static bool find_labels(const DataFile *file, Cells header, Layout *layout) {
    Cells line = layout->first;
    line.separator = header.separator;
    Row names = rows_scan(header, WHOLE_ROW), row = rows_scan(line, WHOLE_ROW);
    if (has_empty_corner(&names, &row)) {
        *layout = (Layout){line,         layout->top, span_after(file, row.extent.first),
                           names.extent, false,       false};
        return true;
    }
    header.separator = layout->first.separator;
    names = rows_scan(header, WHOLE_ROW);
    row = rows_scan(layout->first, WHOLE_ROW);
    if (!heading_lacks_corner(&names, &row, header.separator))
        return false;
    layout->span = span_after(file, 1);
    layout->named = (Span){2, row.columns};
    return true;
}

// Moves to the next line that is not empty.
static bool next_row(Cells *line) {
    while (cells_next_line(line))
        if (rows_include(&(Layout){0}, *line))
            return true;
    return false;
}

static bool is_first_row(const DataFile *file, const Layout *layout) {
    Row row = rows_scan(layout->first, layout->span);
    if (row.wrong.line)
        return false;
    if (layout->named.last || (row.numbers && !file->has_column))
        return true;
    // Less than a row of numbers may also be a title, which is not as wide as the next line.
    Cells next = layout->first;
    bool is_as_wide = !next_row(&next) || rows_scan(next, WHOLE_ROW).columns == row.columns;
    return is_as_wide &&
           (row.filled || rows_scan(layout->first, WHOLE_ROW).numeric || !row.extent.last);
}

// Lines above the first row.
typedef struct {
    Cells words;   // the last that is skipped
    Cells header;  // the same, or the names above it if it holds units or the like
    Cells comment; // the last comment below those
} Above;

static bool continues_header(Cells header, Cells line) {
    if (!header.line || header.separator != line.separator)
        return false;
    Row names = rows_scan(header, WHOLE_ROW);
    return names.filled > 1 && names.filled == names.extent.last - names.extent.first + 1 &&
           names.columns == rows_scan(line, WHOLE_ROW).columns;
}

static bool find_first_row(const DataFile *file, Cells line, Layout *layout, Above *above) {
    char declared = heading_declared_separator(line);
    Cells top = {0};
    for (bool is_comment; cells_next_line_or_comment(&line, &is_comment);) {
        line.separator = declared ? declared : heading_guess_separator(line);
        top = top.line || is_comment ? top : line;
        if (!rows_include(&(Layout){0}, line))
            continue;
        if (is_comment) {
            above->comment = line;
            continue;
        }
        *layout = plain_layout(file, line, top);
        if (above->header.line)
            (void)find_labels(file, above->header, layout);
        if (is_first_row(file, layout))
            return true;
        if (!separator_declared_by(line))
            *above =
                (Above){.words = line,
                        .header = continues_header(above->header, line) ? above->header : line};
        top = (Cells){0};
    }
    return false;
}

static bool names_columns(Cells line, const Layout *layout, const Row *first) {
    if (!line.line)
        return false;
    Row own = rows_scan(line, WHOLE_ROW);
    line.separator = layout->first.separator;
    Row same = rows_scan(line, WHOLE_ROW);
    return own.extent.last == first->extent.last || same.extent.last == first->extent.last ||
           same.columns == first->columns;
}

// The first row of numbers may itself be a header.
static void judge_first_row(const DataFile *file, const Above *above, Heading *heading) {
    const Layout *layout = &heading->layout;
    Row first = rows_scan(layout->first, WHOLE_ROW);
    Cells next = layout->first, top = layout->first;
    if (file->header == HEADER_ABSENT || layout->named.last ||
        names_columns(above->words, layout, &first) || !next_row(&next) || !cells_next_line(&top))
        return;
    Layout below = plain_layout(file, next, top);
    bool has_corner = find_labels(file, layout->first, &below);
    bool counts = first.counting[0] == first.filled && first.filled > 0;
    bool is_named = !has_corner && names_columns(above->comment, layout, &first);
    if (file->header == HEADER_PRESENT && !counts && !has_corner && (is_named || above->words.line))
        heading->doubt =
            is_named ? NULL : "`header` may mean it or the line above: start a title with #";
    else if (file->header == HEADER_PRESENT ||
             (has_corner && (counts || first.opening.is_quoted ||
                             (first.counting[1] == first.filled && first.filled > 2))))
        heading->layout = below;
    else if (has_corner)
        heading->doubt =
            "its first cell is empty, as above labels, or is missing: add header = true or false";
    else if (counts && !is_named)
        heading->doubt = "it counts from 0, as pandas names columns: add header = true or false";
    heading->other = below;
}

// A column that the header names is no margin, even if all its cells are empty.
static void keep_named_columns(Cells header, Layout *layout) {
    header.separator = layout->first.separator;
    if (!header.line || layout->named.last || header.separator == ' ')
        return;
    Row names = rows_scan(header, WHOLE_ROW), first = rows_scan(layout->first, WHOLE_ROW);
    if (names.filled > 1 && names.filled == names.columns && names.columns == first.columns)
        layout->keeps_columns = true;
}

Status heading_find(const DataFile *file, Cells start, Heading *heading, Error *error) {
    *heading = (Heading){0};
    Above above = {0};
    if (!find_first_row(file, start, &heading->layout, &above))
        return refuse_words(file, start, error);
    const Layout *layout = &heading->layout;
    Row first = rows_scan(layout->first, WHOLE_ROW);
    bool is_known = layout->named.last ||
                    (file->header == HEADER_PRESENT && names_columns(above.header, layout, &first));
    TRY(check_skipped(file, start, layout, is_known ? above.header.line : 0, error));
    Cells numbers = layout->first;
    judge_first_row(file, &above, heading);
    keep_named_columns(layout->first.line == numbers.line ? above.header : numbers,
                       &heading->layout);
    return STATUS_OK;
}
