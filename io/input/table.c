#include "io/input/table.h"

#include "io/input/number.h"
#include "io/input/rows.h"

#include <string.h>

// A 1D grid takes one column, so its commas may be decimal ones.
static Status check_for_line(Table *table, Shape *shape, Error *error) {
    Status status = rows_check(table, table->first, shape, error);
    if (table->first.separator != ',' ||
        (status == STATUS_OK && (shape->size[0] != 2 || shape->size[1] == 1)))
        return status;
    Cells column = table->first;
    column.separator = ';';
    Shape column_shape;
    Error ignored;
    if (rows_check(table, column, &column_shape, &ignored) != STATUS_OK || column_shape.size[0] > 1)
        return status;
    if (status == STATUS_OK)
        return error_at(error, rows_place(table, column.line),
                        "the table is ambiguous from line %lld, column 1: it has two columns, or "
                        "one with decimal commas; for the latter, put the line `sep=;` first",
                        (long long)column.line);
    table->first = column;
    *shape = column_shape;
    return STATUS_OK;
}

Status table_open(const DataFile *file, const Mapping *mapping, Table *table, Shape *shape,
                  Error *error) {
    *table = (Table){.file = file, .mapping = mapping};
    const char *bytes = mapping->bytes;
    size_t length = mapping->length;
    enum { SNIFFED = 4096 };
    if (memchr(bytes, 0, length < SNIFFED ? length : SNIFFED))
        return error_at(error, file->place, "%s is not a NumPy, HDF5 or UTF-8 text file",
                        file->path);
    table->first = cells_start(bytes, bytes + length);
    TRY(rows_find_first(table, &table->first, error));
    if (file->dimensions == 1)
        TRY(check_for_line(table, shape, error));
    else
        TRY(rows_check(table, table->first, shape, error));
    if (file->dimensions == 1 && (shape->size[0] == 1 || shape->size[1] == 1))
        *shape = (Shape){1, {shape->size[0] * shape->size[1], 1, 1}};
    table->width = shape->size[0];
    table->cursor = table->first;
    mapping_release(mapping);
    return STATUS_OK;
}

static bool next_filled(Table *table, Cell *cell) {
    if (++table->passed % RELEASE_EVERY == 0)
        mapping_release(table->mapping);
    do {
        while (cells_next(&table->cursor, cell))
            if (cell->begin < cell->end)
                return true;
    } while (cells_next_line(&table->cursor));
    return false;
}

// Reads the numbers with these indices, counted along the rows.
static bool read_range(Table *table, int64_t begin, int64_t end, double *values) {
    if (begin < table->passed) {
        table->cursor = table->first;
        table->passed = 0;
    }
    while (table->passed < end) {
        bool is_wanted = table->passed >= begin;
        Cell cell;
        Number number;
        if (!next_filled(table, &cell) ||
            (is_wanted && !number_parse(cell.begin, cell.end, table->thousands, &number)))
            return false;
        if (is_wanted)
            *values++ = number.value;
    }
    return true;
}

Status table_read(Table *table, const Box *box, double *values, Error *error) {
    for (int64_t y = box->begin[1]; y < box->end[1]; y++, values += box_extent(box, 0)) {
        int64_t row = y * table->width;
        if (!read_range(table, row + box->begin[0], row + box->end[0], values))
            return error_at(error, table->file->place, "%s changed while it was being read",
                            table->file->path);
    }
    return STATUS_OK;
}

void table_close(Table *table) {
    text_free(&table->decoded);
}
