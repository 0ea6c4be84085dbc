#include "io/input/table.h"
#include "tests/fuzz/fuzz.h"

#include <assert.h>

// What has been checked must be readable.
static void read_box(void *table, const Box *box, double *values) {
    Error error;
    Status status = table_read(table, box, values, &error);
    assert(status == STATUS_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Mapping mapping = {.bytes = (const char *)data, .length = size};
    for (int dimensions = 1; dimensions <= 2; dimensions++) {
        DataFile file = {.path = "fuzz.csv", .dimensions = dimensions};
        Table table;
        Shape shape;
        Error error;
        Status status = table_open(&file, &mapping, &table, &shape, &error);
        fuzz_check_refusal(status, &error);
        if (status == STATUS_OK)
            fuzz_check_boxes(&shape, read_box, &table);
        table_close(&table);
    }
    return 0;
}
