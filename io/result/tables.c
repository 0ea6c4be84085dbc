#include "io/result/tables.h"

#include "base/numbers.h"

#include <stdlib.h>

Status tables_open(Hdf5Scope *scope, hid_t file, const Program *program, Tables *tables) {
    *tables = (Tables){.program = program};
    for (Table table = 0; table < layout_table_count(program); table++) {
        int count = layout_column_count(program, table);
        tables->datasets[table] = memory_new((size_t)count, sizeof(hid_t));
        tables->complete.of[table] = INT64_MAX;
        hid_t group;
        TRY(hdf5_hold(scope, H5Gopen2(file, layout_group(program, table), H5P_DEFAULT), &group));
        for (int index = 0; index < count; index++) {
            Column column = layout_column(program, table, index);
            int64_t entries;
            TRY(column_open(scope, group, &column, &tables->datasets[table][index], &entries));
            tables->complete.of[table] = least(tables->complete.of[table], entries);
        }
    }
    return STATUS_OK;
}

void tables_free(Tables *tables) {
    for (Table table = 0; table < MOST_TABLES; table++)
        free(tables->datasets[table]);
    *tables = (Tables){0};
}

Status tables_read(Hdf5Scope *scope, const Tables *tables, Table table, int index,
                   const Block *block, void *cells) {
    index += index < 0 ? layout_column_count(tables->program, table) : 0;
    Column column = layout_column(tables->program, table, index);
    return column_read(scope, tables->datasets[table][index], &column, block, cells);
}

Status tables_read_number(Hdf5Scope *scope, const Tables *tables, Table table, int index,
                          int64_t entry, void *number) {
    return tables_read(scope, tables, table, index, &(Block){{.end = {1, 1, 1}}, entry, 1}, number);
}
