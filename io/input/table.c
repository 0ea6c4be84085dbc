#include "io/input/table.h"

#include "io/input/column.h"
#include "io/input/heading.h"
#include "io/input/number.h"

#include <math.h>
#include <stdio.h>

// One way to read the text.
typedef struct {
    Layout layout;
    Body body;
} Reading;

typedef struct {
    const DataFile *file;
    const Mapping *mapping;
    Reading reading;
    Cells cursor;
    int64_t passed; // cells before the cursor
} Table;

static Status check(const Table *table, Layout layout, Reading *reading, Error *error) {
    reading->layout = layout;
    return rows_check(table->file, table->mapping, &layout, &reading->body, error);
}

static bool is_valid(const Table *table, Layout layout, Reading *reading) {
    Error ignored;
    return check(table, layout, reading, &ignored) == STATUS_OK;
}

static bool fits(const Table *table, const Reading *reading) {
    Shape shape = {2, {reading->body.width, reading->body.height, 1}};
    return table->file->wanted.dimensions > 0 && shape_fits(&shape, &table->file->wanted);
}

// A 1D grid takes one column, so its commas may be decimal ones.
static Status check_commas(const Table *table, Layout layout, Reading *reading, Error *error) {
    Status status = check(table, layout, reading, error);
    const Body *body = &reading->body;
    if (table->file->dimensions > 1 || table->file->has_column || layout.named.last ||
        layout.first.separator != ',' ||
        (status == STATUS_OK && (body->width != 2 || body->height == 1)))
        return status;
    layout.first.separator = ';';
    Reading column;
    if (!is_valid(table, layout, &column) || column.body.width > 1)
        return status;
    if (status == STATUS_OK)
        return error_at(error, rows_place(table->file, layout.first.line),
                        "the table is ambiguous from line %lld, column 1: it has two columns, or "
                        "one with decimal commas; pick one with `column`, or for the latter, put "
                        "the line `sep=;` first",
                        (long long)layout.first.line);
    *reading = column;
    return STATUS_OK;
}

// Where cells may be missing, so may whole rows and columns, which look like a sheet's margins.
static Status check_margins(const Table *table, Layout layout, Reading *reading, Error *error) {
    const DataFile *file = table->file;
    TRY(check_commas(table, layout, reading, error));
    layout = reading->layout;
    layout.keeps_margins = true;
    Reading whole;
    if (!file->allows_missing || fits(table, reading) || !is_valid(table, layout, &whole))
        return STATUS_OK;
    if (fits(table, &whole))
        *reading = whole;
    else if (file->wanted.dimensions == 0 &&
             (whole.body.width != reading->body.width || whole.body.height != reading->body.height))
        return error_at(error, file->place,
                        "the empty rows or columns of %s may be margins or missing cells: give the "
                        "array's `size`",
                        file->path);
    return STATUS_OK;
}

// pandas writes the numbers of a column either all with a point or all without.
static bool is_mixed_column(const Body *body) {
    return body->width == 1 && body->digits_only > 0 && body->digits_only < body->numbers;
}

static Status choose_reading(Table *table, Error *error) {
    const DataFile *file = table->file;
    Cells start =
        cells_start(table->mapping->bytes, table->mapping->bytes + table->mapping->length);
    Heading heading = {0};
    TRY(file->column_name ? column_find(file, start, &heading.layout, error)
                          : heading_find(file, start, &heading, error));
    Reading *reading = &table->reading;
    if (heading.doubt) {
        bool is_possible = check_margins(table, heading.other, reading, error) == STATUS_OK;
        if (is_possible && fits(table, reading))
            return STATUS_OK;
        bool is_data = is_possible && file->header == HEADER_UNSTATED && !file->has_column &&
                       !heading.other.named.last && is_mixed_column(&reading->body);
        if (file->wanted.dimensions == 0 && !is_data)
            return error_at(error, rows_place(file, heading.layout.first.line),
                            "line %lld may be a header or data; %s",
                            (long long)heading.layout.first.line, heading.doubt);
    }
    return check_margins(table, heading.layout, reading, error);
}

static void rewind_table(Table *table) {
    const Layout *layout = &table->reading.layout;
    table->cursor = layout->keeps_margins ? layout->top : layout->first;
    table->cursor.separator = layout->first.separator;
    table->cursor.line_is_done = !rows_include(layout, table->cursor);
    table->passed = 0;
}

static bool next_cell(Table *table, Cell *cell) {
    Cells *cursor = &table->cursor;
    Span span = table->reading.body.span;
    if (++table->passed % RELEASE_EVERY == 0)
        mapping_release(table->mapping);
    for (;;) {
        while (cursor->column < span.last && cells_next(cursor, cell))
            if (cursor->column >= span.first)
                return true;
        if (!cells_next_line(cursor))
            return false;
        cursor->line_is_done = !rows_include(&table->reading.layout, *cursor);
    }
}

static Status check_missing(Table *table, Error *error) {
    const Body *body = &table->reading.body;
    int64_t missing = body->width * body->height - body->numbers;
    if (missing == 0 || table->file->allows_missing)
        return STATUS_OK;
    Cell cell = {0};
    Number number;
    while (next_cell(table, &cell) && number_parse(cell.begin, cell.end, 0, &number))
        continue;
    char advice[128];
    (void)snprintf(
        advice, sizeof advice,
        "; the file has %lld missing cell(s), and `missing = NUMBER` beside `file` would "
        "stand in for them",
        (long long)missing);
    return rows_refuse(table->file, (Spot){cell, table->cursor.line, table->cursor.column}, advice,
                       error);
}

static Status table_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                         Error *error) {
    Table *table = state;
    *table = (Table){.file = file, .mapping = mapping};
    TRY(choose_reading(table, error));
    rewind_table(table);
    TRY(check_missing(table, error));
    const Body *body = &table->reading.body;
    bool is_line =
        file->has_column || (file->dimensions == 1 && (body->width == 1 || body->height == 1));
    stored->rank = is_line ? 1 : 2;
    stored->axes[0].size = is_line ? body->width * body->height : body->height;
    stored->axes[1].size = body->width;
    mapping_release(mapping);
    return STATUS_OK;
}

// Reads the cells with these indices, counted along the rows.
static bool read_range(Table *table, int64_t begin, int64_t end, double *values) {
    if (begin < table->passed)
        rewind_table(table);
    while (table->passed < end) {
        bool is_wanted = table->passed >= begin;
        Cell cell;
        Number number;
        if (!next_cell(table, &cell))
            return false;
        if (!is_wanted)
            continue;
        if (number_parse(cell.begin, cell.end, table->reading.body.thousands, &number))
            *values++ = number.value;
        else if (cell.begin == cell.end || number_is_missing(cell.begin, cell.end))
            *values++ = NAN;
        else
            return false;
    }
    return true;
}

static Status table_read(void *state, const Block *block, double *values, Error *error) {
    Table *table = state;
    int last = block->rank - 1;
    for (int64_t y = 0; y < (last ? block->count[0] : 1); y++, values += block->count[last]) {
        int64_t first =
            (last ? (block->start[0] + y) * table->reading.body.width : 0) + block->start[last];
        if (!read_range(table, first, first + block->count[last], values))
            return error_at(error, table->file->place, "%s changed while it was being read",
                            table->file->path);
    }
    return STATUS_OK;
}

const Format table_format = {.state_size = sizeof(Table), .open = table_open, .read = table_read};
