#include "io/input/rows.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/utf8.h"
#include "io/input/number.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

// What the numbers so far tell of the decimal mark.
typedef struct {
    const Mapping *mapping;
    Spot certain[2], doubtful[2]; // the first point and the first comma
    bool has_groups;
    int64_t count;
} Marks;

Place rows_place(const DataFile *file, int64_t line) {
    return (Place){file->path, (int)least(line, INT_MAX)};
}

static Status refuse(const DataFile *file, Spot spot, const char *fault, Error *error) {
    Text shown = {0};
    size_t length = (size_t)(spot.cell.end - spot.cell.begin);
    if (length) {
        text_add(&shown, " `");
        utf8_append(&shown, spot.cell.begin, (size_t)utf8_excerpt(spot.cell.begin, length));
        text_add(&shown, "`");
    }
    error_fill(error, STATUS_INPUT, rows_place(file, spot.line),
               "the cell%s in line %lld, column %lld %s", text_string(&shown), (long long)spot.line,
               (long long)spot.column, fault);
    text_free(&shown);
    return STATUS_INPUT;
}

Status rows_refuse(const DataFile *file, Spot spot, const char *advice, Error *error) {
    (void)refuse(file, spot, spot.cell.begin == spot.cell.end ? "is empty" : "is not a number",
                 error);
    if (!utf8_is_valid(spot.cell.begin, (size_t)(spot.cell.end - spot.cell.begin)))
        advice = "; save the file as UTF-8";
    return error_at(error, rows_place(file, spot.line), "%s%s", error->message, advice);
}

static void note_number(Marks *marks, const Number *number, Spot spot) {
    Spot *first = &(number->doubtful ? marks->doubtful : marks->certain)[number->mark == ','];
    if (number->mark && !first->line)
        *first = spot;
    marks->has_groups |= number->grouped;
    if (++marks->count % RELEASE_EVERY == 0)
        mapping_release(marks->mapping);
}

static bool is_digits(Cell cell) {
    const char *at = cell.begin;
    while (at < cell.end && isdigit((unsigned char)*at))
        at++;
    return at == cell.end;
}

static void scan_cell(Spot spot, Row *row, Marks *marks) {
    Cell cell = spot.cell;
    Number number;
    if (number_parse(cell.begin, cell.end, 0, &number)) {
        bool is_whole = is_digits(cell);
        row->numbers++;
        row->numeric++;
        row->truths += number.is_truth;
        row->digits_only += is_whole;
        for (int from = 0; from < 2; from++)
            row->counting[from] += is_whole && number.value == (double)(row->filled + from);
        if (marks)
            note_number(marks, &number, spot);
    } else if (number_is_missing(cell.begin, cell.end)) {
        row->missing++;
        row->numeric++;
    } else {
        row->numeric += number_resembles(cell.begin, cell.end);
        row->formulas += number_is_formula(cell.begin, cell.end);
        row->wrong = row->wrong.line ? row->wrong : spot;
    }
    row->filled++;
}

static Row scan_row(Cells *cells, Span span, Marks *marks) {
    Row row = {.line = cells->line};
    for (Cell cell; cells_next(cells, &cell);) {
        row.opening = row.columns++ ? row.opening : cell;
        row.quoted += cell.is_quoted;
        if (cell.begin == cell.end)
            continue;
        row.extent = (Span){row.extent.first ? row.extent.first : row.columns, row.columns};
        if (row.columns >= span.first && row.columns <= span.last)
            scan_cell((Spot){cell, row.line, row.columns}, &row, marks);
    }
    return row;
}

Row rows_scan(Cells line, Span span) {
    return scan_row(&line, span, NULL);
}

// A lone "" is how a missing cell is written in a table of one column.
bool rows_include(const Layout *layout, Cells line) {
    Cell cell = {0};
    while (cells_next(&line, &cell))
        if (cell.begin < cell.end)
            return true;
    return line.column == 1 ? cell.is_quoted : layout->keeps_margins;
}

// The rows so far that have the fewest cells, and that reach furthest.
typedef struct {
    int64_t fewest, fewest_line;
    int64_t furthest, furthest_line;
} Lengths;

static Status compare_lengths(const DataFile *file, Lengths *lengths, int64_t line, int64_t columns,
                              int64_t reach, Error *error) {
    if (columns < lengths->fewest || (columns == lengths->fewest && !lengths->fewest_line))
        *lengths = (Lengths){columns, line, lengths->furthest, lengths->furthest_line};
    if (reach > lengths->furthest || (reach == lengths->furthest && !lengths->furthest_line))
        *lengths = (Lengths){lengths->fewest, lengths->fewest_line, reach, line};
    if (lengths->fewest >= lengths->furthest)
        return STATUS_OK;
    if (!lengths->furthest_line || !lengths->fewest_line)
        return error_at(error, rows_place(file, line),
                        "line %lld has %lld cell(s), which does not fit the header or `column`",
                        (long long)line, (long long)columns);
    return error_at(
        error, rows_place(file, line),
        "the rows differ in length from column %lld on: line %lld has %lld cell(s), but "
        "line %lld has %lld",
        (long long)lengths->fewest + 1, (long long)lengths->fewest_line, (long long)lengths->fewest,
        (long long)lengths->furthest_line, (long long)lengths->furthest);
}

static Status settle_marks(const DataFile *file, const Marks *marks, char separator, Body *body,
                           Error *error) {
    const Spot *certain = marks->certain;
    if (certain[0].line && certain[1].line)
        return refuse(file, certain[certain[1].cell.begin > certain[0].cell.begin],
                      "is ambiguous: the table has both decimal points and decimal commas", error);
    // Where no number tells, semicolons go with decimal commas and other separators with points.
    bool is_told = certain[0].line || certain[1].line;
    bool comma_is_decimal = is_told ? certain[1].line : separator == ';';
    Spot other = marks->doubtful[!comma_is_decimal];
    bool is_thousands = marks->has_groups || (certain[0].line && separator == ',');
    if (other.line && !is_thousands)
        return refuse(file, other,
                      "is ambiguous: its mark may separate thousands or start a fraction; remove "
                      "such marks, or write a fourth decimal",
                      error);
    body->thousands = other.line ? ".,"[!comma_is_decimal] : 0;
    return STATUS_OK;
}

// Beside labels or other text, a sheet's closing row would pass for data.
static Status check_closing_row(const DataFile *file, const Row *row, Span span, Error *error) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "mean", "average"};
    size_t length = (size_t)(row->opening.end - row->opening.begin);
    length -= length > 0 && row->opening.end[-1] == ':';
    for (size_t i = 0; span.first > 1 && i < COUNT_OF(words); i++)
        if (strlen(words[i]) == length && !strncasecmp(row->opening.begin, words[i], length))
            return refuse(file, (Spot){row->opening, row->line, 1},
                          "seems to sum up the rows above it: start the line with #, or if it is "
                          "data, give it another label",
                          error);
    return STATUS_OK;
}

Status rows_check(const DataFile *file, const Mapping *mapping, const Layout *layout, Body *body,
                  Error *error) {
    Span span = layout->span;
    bool is_one_column = span.first == span.last;
    Marks marks = {.mapping = mapping};
    Lengths lengths = {.fewest = layout->named.last ? layout->named.last : INT64_MAX,
                       .furthest = greatest(span.first, layout->named.last)};
    bool keeps_columns = layout->keeps_columns && file->wanted.dimensions == 0;
    int64_t leftmost =
        span.first > 1 || is_one_column || layout->keeps_margins || keeps_columns ? 1 : INT64_MAX;
    if (keeps_columns)
        lengths.furthest = greatest(lengths.furthest, rows_scan(layout->first, span).columns);
    *body = (Body){0};
    Cells cells = layout->keeps_margins ? layout->top : layout->first;
    cells.separator = layout->first.separator;
    Row row = {0};
    do {
        if (!rows_include(layout, cells))
            continue;
        row = scan_row(&cells, span, &marks);
        if (row.wrong.line)
            return rows_refuse(file, row.wrong, "", error);
        TRY(compare_lengths(file, &lengths, row.line, row.columns,
                            layout->keeps_margins ? row.columns : row.extent.last, error));
        leftmost = least(leftmost, greatest(1, row.extent.first));
        body->height++;
        body->numbers += row.numbers;
        body->digits_only += row.digits_only;
    } while (cells_next_line(&cells));
    TRY(check_closing_row(file, &row, span, error));
    body->span = (Span){greatest(leftmost, span.first), least(lengths.furthest, span.last)};
    body->width = body->span.last - body->span.first + 1;
    return settle_marks(file, &marks, cells.separator, body, error);
}
