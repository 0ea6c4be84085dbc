#include "io/input/esri.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (esri_is_grid(&(Mapping){.bytes = (const char *)data, .length = size}))
        (void)fuzz_check_file(&esri_format, (DataFile){.dimensions = 2}, data, size);
    return 0;
}
