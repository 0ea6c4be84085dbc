#include "io/input/table.h"
#include "base/memory.h"
#include "io/input/positions.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const DataFile files[] = {
        {.dimensions = 1},
        {.dimensions = 2},
        {.dimensions = 2, .allows_missing = true, .header = HEADER_PRESENT},
        {.dimensions = 2, .allows_missing = true, .wanted = {2, {3, 2, 1}}},
        {.dimensions = 1, .allows_missing = true, .wanted = {1, {3, 1, 1}}},
        {.dimensions = 1, .has_column = true, .column = 1, .header = HEADER_ABSENT},
        {.dimensions = 1, .has_column = true, .allows_missing = true},
        {.dimensions = 1, .has_column = true, .column_name = "T", .allows_missing = true},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        (void)fuzz_check_file(&table_format, files[i], data, size);
    for (int axes = 1; axes <= AXES; axes++) {
        DataFile file = {.dimensions = axes, .position_axes = axes, .allows_missing = axes == 2};
        (void)fuzz_check_file(&positions_format, file, data, size);
    }
    return 0;
}
