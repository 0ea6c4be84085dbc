#include "io/input/numpy.h"
#include "tests/fuzz/fuzz.h"

static void read_box(void *array, const Box *box, double *values) {
    numpy_read(array, box, values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    DataFile file = {.path = "fuzz.npy", .dimensions = 2};
    Mapping mapping = {.bytes = (const char *)data, .length = size};
    NumpyArray array;
    Shape shape;
    Error error;
    Status status = numpy_open(&file, &mapping, &array, &shape, &error);
    fuzz_check_refusal(status, &error);
    if (status == STATUS_OK)
        fuzz_check_boxes(&shape, read_box, &array);
    return 0;
}
