// Checks that the rows of a text table can be read in one way only.
#ifndef CUSIM_IO_INPUT_ROWS_H
#define CUSIM_IO_INPUT_ROWS_H

#include "io/input/cells.h"
#include "io/input/mapping.h"

// A cell and where it is. Line 0 is nowhere.
typedef struct {
    Cell cell;
    int64_t line, column;
} Spot;

// The columns from `first` to `last`, which count from 1.
typedef struct {
    int64_t first, last;
} Span;

#define WHOLE_ROW ((Span){1, INT64_MAX})

// What is on one line.
typedef struct {
    int64_t line, columns;
    Span extent;    // from the first cell that is not empty to the last; zeroed if there is none
    int64_t quoted; // cells
    Cell opening;   // the first cell

    // Of the cells in a span that are not empty:
    int64_t filled, numbers, missing;
    int64_t truths, formulas; // the former are among the numbers
    int64_t numeric;          // numbers, missing ones, and cells that start as numbers do
    int64_t digits_only;
    int64_t counting[2]; // those that are 0, 1, 2 and so on in turn, or 1, 2, 3
    Spot wrong;          // the first that is neither a number nor missing
} Row;

// Scans the rest of the line.
Row rows_scan(Cells line, Span span);

// Where the numbers of a table are.
typedef struct {
    Cells first, top;   // at the first row of numbers, and at the first line below any heading
    Span span;          // without labels and other columns
    Span named;         // the columns that a header names, if every row must have them; or zeroed
    bool keeps_margins; // empty rows and columns are missing cells, and not the margins of a sheet
    bool keeps_columns; // empty columns are, if an array has no shape to tell by
} Layout;

// Whether the line is a row of the table, and not an empty one.
bool rows_include(const Layout *layout, Cells line);

typedef struct {
    Span span;
    int64_t width, height;
    int64_t numbers, digits_only;
    char thousands; // the mark that is not the decimal one, if the numbers tell
} Body;

// Checks all rows. Any cell that is not a number is then empty, or a word for a missing one.
MUST_CHECK Status rows_check(const DataFile *file, const Mapping *mapping, const Layout *layout,
                             Body *body, Error *error);

// The place of a line of a text file.
Place rows_place(const DataFile *file, int64_t line);

// Fails because a cell is empty or not a number. `advice` ends the message.
MUST_CHECK Status rows_refuse(const DataFile *file, Spot spot, const char *advice, Error *error);

#endif
