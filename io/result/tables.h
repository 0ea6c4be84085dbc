// The open datasets of a result file.
#ifndef CUSIM_IO_RESULT_TABLES_H
#define CUSIM_IO_RESULT_TABLES_H

#include "io/result/layout.h"

typedef struct {
    const Program *program;
    hid_t *datasets[MOST_TABLES]; // by column; the scope holds them
    Counts complete;
} Tables;

// Checks that the file has the program's columns. The caller frees the tables either way.
MUST_CHECK Status tables_open(Hdf5Scope *scope, hid_t file, const Program *program, Tables *tables);
void tables_free(Tables *tables);

// A negative index counts from the end.
MUST_CHECK Status tables_read(Hdf5Scope *scope, const Tables *tables, Table table, int index,
                              const Block *block, void *cells);

// Reads one entry of a column of numbers.
MUST_CHECK Status tables_read_number(Hdf5Scope *scope, const Tables *tables, Table table, int index,
                                     int64_t entry, void *number);

#endif
