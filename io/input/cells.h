// Cuts a text table into lines and cells.
#ifndef CUSIM_IO_INPUT_CELLS_H
#define CUSIM_IO_INPUT_CELLS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *at, *end;
    char separator;       // ' ' stands for tabs and runs of spaces
    int64_t line, column; // of the last cell, from 1
    bool line_is_done;
} Cells;

// Without the quotes and blanks around it.
typedef struct {
    const char *begin, *end;
} Cell;

// Starts before the first line.
Cells cells_start(const char *begin, const char *end);

// Moves to the next line that is not a comment. Returns false at the end of the text.
bool cells_next_line(Cells *cells);
// Returns false at the end of the line.
bool cells_next(Cells *cells, Cell *cell);

// The separator that the rest of the line seems to use.
char cells_guess_separator(const Cells *cells);

#endif
