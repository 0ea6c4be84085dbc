// Chunks of columns that are too large to write in a test.
#include "base/numbers.h"
#include "io/result/column.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

// Where HDF5 puts a column's last cell: chunks lie in a row, and so do the cells in each.
static uint64_t last_cell(int rank, const hsize_t *extents, const hsize_t *chunk) {
    uint64_t chunk_number = 0, within = 0, chunk_cells = 1;
    for (int axis = 0; axis < rank; axis++) {
        uint64_t last = extents[axis] - 1;
        chunk_number = chunk_number * (last / chunk[axis] + 1) + last / chunk[axis];
        within = within * chunk[axis] + last % chunk[axis];
        chunk_cells *= chunk[axis];
    }
    return chunk_number * chunk_cells + within;
}

static void check(const Column *column, int64_t capacity) {
    hsize_t extents[COLUMN_AXES], chunk[COLUMN_AXES];
    int rank = column_order(column, capacity, column->size, extents);
    column_choose_chunk(column, capacity, chunk);
    double chunks = 1, chunk_bytes = 8;
    for (int axis = 0; axis < rank; axis++) {
        chunks *= (double)divide_up((int64_t)extents[axis], (int64_t)chunk[axis]);
        chunk_bytes *= (double)chunk[axis];
    }
    assert_true(chunks >= 2 && chunk_bytes < 0x1p32);
    assert_true(chunks * chunk_bytes <= 1.02 * column_entry_bytes(column) * (double)capacity);
    Placement placement = column_place(column, chunk, 0);
    uint64_t offset = (uint64_t)(capacity - 1) * placement.pitch[ENTRY_AXIS];
    for (int axis = 0; axis < AXES; axis++)
        offset += (uint64_t)(column->size[axis] - 1) * placement.pitch[axis];
    assert_int_equal(offset, 8 * last_cell(rank, extents, chunk));
}

static void any_shape_gets_chunks_in_a_row_with_little_padding(void **state) {
    (void)state;
    const int64_t sizes[] = {1, 2, 3, 67, 1021, 524289, 5000000029};
    const int count = sizeof sizes / sizeof *sizes;
    for (int n = 1; n < count * count * count * count; n++) {
        Column column = {
            "u",
            TYPE_F64,
            true,
            AXES,
            {sizes[n % count], sizes[n / count % count], sizes[n / count / count % count]}};
        int64_t capacity = sizes[n / count / count / count];
        if (column_entry_bytes(&column) * (double)capacity < 0x1p60)
            check(&column, capacity);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_gets_chunks_in_a_row_with_little_padding)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
