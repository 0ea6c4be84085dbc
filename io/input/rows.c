#include "io/input/rows.h"

#include "base/numbers.h"
#include "base/utf8.h"
#include "io/input/number.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

// A cell and where it is. Line 0 is nowhere.
typedef struct {
    Cell cell;
    int64_t line, column;
} Spot;

// Empty cells before and after the rest are the margins of a sheet.
typedef struct {
    int64_t line, leading, filled, columns;
    int64_t numbers, missing;
    int64_t numeric; // those, and cells that start as numbers do
    Spot wrong;      // the first that is not a number, or is empty and inside the row
} Row;

// What the numbers so far tell of the decimal mark.
typedef struct {
    Spot certain[2], doubtful[2]; // the first point and the first comma
    bool has_groups;
    int64_t count;
} Marks;

Place rows_place(const Table *table, int64_t line) {
    return (Place){table->file->path, (int)least(line, INT_MAX)};
}

static Status refuse(const Table *table, Spot spot, const char *fault, Error *error) {
    Text shown = {0};
    size_t length = (size_t)(spot.cell.end - spot.cell.begin);
    if (length) {
        text_add(&shown, " `");
        utf8_append(&shown, spot.cell.begin, (size_t)utf8_excerpt(spot.cell.begin, length));
        text_add(&shown, "`");
    }
    error_fill(error, STATUS_INPUT, rows_place(table, spot.line),
               "the cell%s in line %lld, column %lld %s", text_string(&shown), (long long)spot.line,
               (long long)spot.column, fault);
    text_free(&shown);
    return STATUS_INPUT;
}

static Status refuse_wrong(const Table *table, Spot spot, const char *advice, Error *error) {
    const char *fault = spot.cell.begin == spot.cell.end ? "is empty" : "is not a number";
    if (!utf8_is_valid(spot.cell.begin, (size_t)(spot.cell.end - spot.cell.begin)))
        advice = "; save the file as UTF-8";
    (void)refuse(table, spot, fault, error);
    return error_at(error, rows_place(table, spot.line), "%s%s", error->message, advice);
}

static void note_number(const Table *table, Marks *marks, const Number *number, Spot spot) {
    Spot *first = &(number->doubtful ? marks->doubtful : marks->certain)[number->mark == ','];
    if (number->mark && !first->line)
        *first = spot;
    marks->has_groups |= number->grouped;
    if (++marks->count % RELEASE_EVERY == 0)
        mapping_release(table->mapping);
}

static Row scan_row(const Table *table, Cells *cells, Marks *marks) {
    Row row = {.line = cells->line};
    for (Cell cell; cells_next(cells, &cell); row.columns++) {
        if (cell.begin == cell.end) {
            row.leading += row.filled == 0;
            continue;
        }
        Spot spot = {cell, row.line, cells->column};
        int64_t expected = row.leading + ++row.filled;
        if (spot.column != expected && !row.wrong.line)
            row.wrong = (Spot){.line = row.line, .column = expected};
        Number number;
        bool is_number = number_parse(cell.begin, cell.end, 0, &number);
        row.numbers += is_number;
        bool is_missing = !is_number && number_is_missing(cell.begin, cell.end);
        row.missing += is_missing;
        row.numeric += is_number || is_missing || number_resembles(cell.begin, cell.end);
        if (is_number)
            note_number(table, marks, &number, spot);
        else if (!row.wrong.line)
            row.wrong = spot;
    }
    return row;
}

// Excel's way to name the separator is a first line such as `sep=;`.
static char declared_separator(Cells cells) {
    if (!cells_next_line(&cells))
        return 0;
    size_t skipped = utf8_blank(cells.at, cells.end);
    const char *at = cells.at + skipped;
    at += at < cells.end && *at == '"';
    if (cells.end - at < 5 || strncasecmp(at, "sep=", 4) != 0 || !at[4] ||
        !strchr(",;|:\t ", at[4]))
        return 0;
    return at[4] == '\t' ? ' ' : at[4];
}

// Scans a line above the table or at its top, where each line may have its own separator.
static Row scan_opening_row(const Table *table, Cells *cells, char separator) {
    cells->separator = separator ? separator : cells_guess_separator(cells);
    Cells copy = *cells;
    return scan_row(table, &copy, &(Marks){0});
}

// Whether a line that is not all numbers looks more like a damaged row than like a heading. A
// number among words, as in "Run 5 data", is usual in a heading.
static bool resembles_data(const Row *row, char separator, int64_t width) {
    if (row->filled != width)
        return row->numbers > 1 && 3 * row->numeric > 2 * row->filled;
    if (row->numbers == 0)
        return width == 1 ? row->numeric == 1 : row->missing == width;
    return separator != ' ' || 2 * row->numeric >= width;
}

// A separator of 0 is guessed. A width of 0 means that no row of numbers was found.
static Status check_heading(const Table *table, Cells line, char separator, int64_t width,
                            Error *error) {
    Row row = scan_opening_row(table, &line, separator);
    if (row.wrong.line && resembles_data(&row, line.separator, width ? width : row.filled))
        return refuse_wrong(table, row.wrong, "; if the line is a heading, start it with #", error);
    return STATUS_OK;
}

Status rows_find_first(const Table *table, Cells *cells, Error *error) {
    char declared = declared_separator(*cells);
    Cells above = *cells;
    Row first = {0};
    while (!first.filled && cells_next_line(cells)) {
        first = scan_opening_row(table, cells, declared);
        if (first.numbers < first.filled)
            first.filled = 0;
    }
    while (cells_next_line(&above) && (!first.filled || above.line < first.line)) {
        if (first.filled)
            TRY(check_heading(table, above, cells->separator, first.filled, error));
        TRY(check_heading(table, above, declared, first.filled, error));
    }
    if (!first.filled)
        return error_at(error, table->file->place, "%s holds no row of numbers", table->file->path);
    return STATUS_OK;
}

// Names the empty cell where one row lacks a number that the other has, if there is one.
static Status compare_rows(const Table *table, const Row *first, const Row *row, Error *error) {
    if (row->leading != first->leading) {
        const Row *indented = row->leading > first->leading ? row : first;
        Spot spot = {.line = indented->line, .column = least(row->leading, first->leading) + 1};
        return refuse_wrong(
            table, spot,
            indented == first ? "; if the rows and columns have labels, save the table without them"
                              : "",
            error);
    }
    if (row->filled == first->filled)
        return STATUS_OK;
    const Row *shorter = row->filled < first->filled ? row : first;
    int64_t column = shorter->leading + shorter->filled + 1;
    if (shorter->columns >= column && row->columns == first->columns)
        return refuse_wrong(table, (Spot){.line = shorter->line, .column = column}, "", error);
    return error_at(error, rows_place(table, row->line),
                    "the rows differ in length from column %lld on: line %lld has %lld number(s), "
                    "but line %lld has %lld",
                    (long long)column, (long long)row->line, (long long)row->filled,
                    (long long)first->line, (long long)first->filled);
}

static Status settle_marks(Table *table, const Marks *marks, char separator, Error *error) {
    const Spot *certain = marks->certain;
    if (certain[0].line && certain[1].line)
        return refuse(table, certain[certain[1].cell.begin > certain[0].cell.begin],
                      "is ambiguous: the table has both decimal points and decimal commas", error);
    // Where no number tells, semicolons go with decimal commas and other separators with points.
    bool is_told = certain[0].line || certain[1].line;
    bool comma_is_decimal = is_told ? certain[1].line : separator == ';';
    Spot other = marks->doubtful[!comma_is_decimal];
    bool is_thousands = marks->has_groups || (certain[0].line && separator == ',');
    if (other.line && !is_thousands)
        return refuse(table, other,
                      "is ambiguous: its mark may separate thousands or start a fraction; remove "
                      "such marks, or write a fourth decimal",
                      error);
    table->thousands = other.line ? ".,"[!comma_is_decimal] : 0;
    return STATUS_OK;
}

Status rows_check(Table *table, Cells cells, Shape *shape, Error *error) {
    Marks marks = {0};
    Row first = {0};
    int64_t height = 0;
    do {
        Row row = scan_row(table, &cells, &marks);
        if (row.wrong.line)
            return refuse_wrong(table, row.wrong, "", error);
        if (!row.filled)
            continue;
        if (height++ == 0)
            first = row;
        TRY(compare_rows(table, &first, &row, error));
    } while (cells_next_line(&cells));
    *shape = (Shape){2, {first.filled, height, 1}};
    return settle_marks(table, &marks, cells.separator, error);
}
