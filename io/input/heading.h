// Tells the numbers of a text table from its titles, header and labels.
#ifndef CUSIM_IO_INPUT_HEADING_H
#define CUSIM_IO_INPUT_HEADING_H

#include "io/input/rows.h"

typedef struct {
    Layout layout;
    // If the first row may be a header: why, and how to say so; and the layout in that case.
    const char *doubt;
    Layout other;
} Heading;

// `start` is before the first line. Fails if a line that would be skipped looks like data.
MUST_CHECK Status heading_find(const DataFile *file, Cells start, Heading *heading, Error *error);

// The separator that the first line declares, or 0.
char heading_declared_separator(Cells start);
// The separator that a line of words or numbers seems to use.
char heading_guess_separator(Cells line);

// Whether a line that is not all numbers looks more like a damaged row than like a heading.
bool heading_resembles_data(const Row *row, char separator, int64_t width);
// Fails for the wrong cell of such a line.
MUST_CHECK Status heading_refuse(const DataFile *file, Spot spot, Error *error);

// Whether the row has a label for which the header has no cell at all, as from R's write.table.
bool heading_lacks_corner(const Row *header, const Row *row, char separator);

#endif
