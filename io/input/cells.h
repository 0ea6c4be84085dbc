// Cuts a text table into lines and cells.
#ifndef CUSIM_IO_INPUT_CELLS_H
#define CUSIM_IO_INPUT_CELLS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *at, *end;
    char separator;       // ' ' stands for tabs and runs of spaces, and '\t' for tabs alone
    int64_t line, column; // of the last cell, from 1
    bool line_is_done;
} Cells;

// Without the quotes and blanks around it.
typedef struct {
    const char *begin, *end;
    bool is_quoted;
} Cell;

bool cell_is(Cell cell, const char *text);

// A pass over the text gives back the memory behind it after so many numbers.
enum { RELEASE_EVERY = 1 << 20 };

// Starts before the first line.
Cells cells_start(const char *begin, const char *end);

// Moves to the next line that is not a comment. Returns false at the end of the text.
bool cells_next_line(Cells *cells);
// The same, but it also stops at a comment, after the sign that starts it.
bool cells_next_line_or_comment(Cells *cells, bool *is_comment);
// Returns false at the end of the line.
bool cells_next(Cells *cells, Cell *cell);

// Whether the character occurs on the rest of the line, outside quotes and comments.
bool cells_line_has(const Cells *cells, char character);

// The separator that the rest of the line seems to use, if it holds numbers.
char cells_guess_separator(const Cells *cells);

#endif
