// Tables of numbers in text, as people, programs and spreadsheets save them.
#ifndef CUSIM_IO_INPUT_TABLE_H
#define CUSIM_IO_INPUT_TABLE_H

#include "base/text.h"
#include "io/input/cells.h"
#include "io/input/mapping.h"

// A pass over the text gives back the memory behind it after so many numbers.
enum { RELEASE_EVERY = 1 << 20 };

typedef struct {
    const DataFile *file;
    const Mapping *mapping;
    Text decoded; // the text, if the file is UTF-16 or UTF-32
    int64_t width;
    char thousands; // the mark that is not the decimal one, if the numbers tell
    Cells first;    // at the start of the first row of numbers
    Cells cursor;
    int64_t passed; // numbers before the cursor
} Table;

// Checks every cell. The caller closes the table, also after a failure.
MUST_CHECK Status table_open(const DataFile *file, const Mapping *mapping, Table *table,
                             Shape *shape, Error *error);
MUST_CHECK Status table_read(Table *table, const Box *box, double *values, Error *error);
void table_close(Table *table);

#endif
