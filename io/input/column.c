#include "io/input/column.h"

#include "base/utf8.h"
#include "io/input/heading.h"
#include "io/input/listing.h"

// A line that holds the name, and so may be the header.
typedef struct {
    Cells line;
    Row row;
    int64_t column, twin; // where the name stands, and where it does again, or 0
    bool is_comment;
    // Lines below it that are no rows, but look like data:
    Spot suspect;   // by this cell
    int64_t misfit; // but for their width
} Candidate;

static Candidate look_for_name(const char *name, Cells line, bool is_comment) {
    Candidate found = {line, rows_scan(line, WHOLE_ROW), .is_comment = is_comment};
    for (Cell cell; cells_next(&line, &cell);)
        if (cell_is(cell, name))
            *(found.column ? &found.twin : &found.column) = line.column;
    return found;
}

// Under a lone name, a comma can only be a decimal one.
static char guess_header_separator(Cells line) {
    line.separator = ';';
    bool is_lone =
        !cells_line_has(&line, ',') && !cells_line_has(&line, '|') && !cells_line_has(&line, '\t');
    return is_lone ? ';' : heading_guess_separator(line);
}

static Candidate try_header(const char *name, Cells line, char declared, bool is_comment) {
    line.separator = declared ? declared : guess_header_separator(line);
    Candidate found = look_for_name(name, line, is_comment);
    line.separator = ' ';
    return found.column || declared ? found : look_for_name(name, line, is_comment);
}

// Whether the line is the first row under the header. Its separator may be another.
static bool try_row(Candidate *header, Cells line, char declared, Layout *layout) {
    const char separators[] = {header->line.separator,
                               declared ? declared : heading_guess_separator(line)};
    for (int i = 0; i < 2; i++) {
        line.separator = separators[i];
        Row whole = rows_scan(line, WHOLE_ROW);
        int64_t shift = heading_lacks_corner(&header->row, &whole, line.separator);
        Span span = {header->column + shift, header->column + shift};
        Span named = {header->row.extent.first + shift, header->row.extent.last + shift};
        Row row = rows_scan(line, span);
        bool is_as_wide = whole.columns >= named.last && whole.extent.last <= named.last;
        *layout = (Layout){line, line, span, named, false, false};
        if (is_as_wide && !row.wrong.line && (whole.numeric || !whole.filled))
            return true;
        if (!header->suspect.line && is_as_wide && heading_resembles_data(&row, line.separator, 1))
            header->suspect = row.wrong;
        if (!header->misfit && !is_as_wide && i == 1 && (row.numbers || !whole.wrong.line))
            header->misfit = line.line;
    }
    return false;
}

// Offers the cells of the last line above the numbers.
static Status refuse_name(const DataFile *file, Cells line, char declared, Error *error) {
    Cells header = {.line_is_done = true};
    for (bool is_comment; cells_next_line_or_comment(&line, &is_comment);) {
        line.separator = declared ? declared : heading_guess_separator(line);
        Row row = rows_scan(line, WHOLE_ROW);
        if (!is_comment && row.numbers && 2 * row.numeric >= row.filled)
            break;
        header = row.filled ? line : header;
    }
    Listing listing = {.spelling.word = file->column_name};
    bool is_utf8 = true;
    for (Cell cell; cells_next(&header, &cell);) {
        size_t length = (size_t)(cell.end - cell.begin);
        is_utf8 = is_utf8 && utf8_is_valid(cell.begin, length);
        if (length)
            listing_add(&listing, cell.begin, length);
    }
    Status status = listing_refuse(&listing, file, "column", error);
    return is_utf8 ? status
                   : error_at(error, file->place,
                              "%s\nIts header is in another encoding: save the file as UTF-8",
                              error->message);
}

Status column_find(const DataFile *file, Cells start, Layout *layout, Error *error) {
    char declared = heading_declared_separator(start);
    Candidate header = {0};
    bool has_row = false;
    Cells line = start;
    for (bool is_comment; !has_row && cells_next_line_or_comment(&line, &is_comment);) {
        Candidate next = try_header(file->column_name, line, declared, is_comment);
        line.separator = declared ? declared : heading_guess_separator(line);
        Row row = rows_scan(line, WHOLE_ROW);
        if (!header.column && !next.column && !is_comment && row.numbers && !row.wrong.line)
            break; // no header stands below numbers
        if (header.column && !is_comment && rows_include(&(Layout){0}, line))
            has_row = try_row(&header, line, declared, layout);
        if (!has_row && next.column && (!is_comment || !header.column || header.is_comment))
            header = next;
    }
    if (!header.column)
        return refuse_name(file, start, declared, error);
    if (header.twin)
        return error_at(error, rows_place(file, header.row.line),
                        "columns %lld and %lld are both named `%s`: give a number, from 0",
                        (long long)header.column, (long long)header.twin, file->column_name);
    if (header.suspect.line)
        return heading_refuse(file, header.suspect, error);
    if (header.misfit)
        return error_at(error, rows_place(file, header.misfit),
                        "this row does not have the %lld cell(s) of the header in line %lld",
                        (long long)header.row.extent.last, (long long)header.row.line);
    if (!has_row)
        return error_at(error, rows_place(file, header.row.line),
                        "no number stands below `%s` in this line", file->column_name);
    return STATUS_OK;
}
