#include "io/input/numpy.h"
#include "io/input/binary.h"
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Shape shape = fuzz_check_file(&numpy_format, (DataFile){.dimensions = 2}, data, size);
    if (shape.dimensions) {
        Shape wanted = shape_squeeze(&shape);
        wanted.dimensions = AXES;
        DataFile file = {.dimensions = AXES, .wanted = wanted};
        shape = fuzz_check_file(&numpy_format, file, data, size);
        assert(!memcmp(shape.size, wanted.size, sizeof shape.size));
    }
    // As raw cells, whose first bytes spell their type.
    char type[8] = "";
    memcpy(type, data, size < sizeof type ? size : sizeof type - 1);
    DataFile raw = {
        .type = type, .is_fortran = size % 3, .dimensions = 2, .wanted = {2, {4, 3, 1}}};
    (void)fuzz_check_file(&raw_format, raw, data, size);
    return 0;
}
