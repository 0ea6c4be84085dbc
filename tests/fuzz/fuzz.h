// What the fuzz targets share. A target aborts when a property does not hold.
#ifndef CUSIM_TESTS_FUZZ_FUZZ_H
#define CUSIM_TESTS_FUZZ_FUZZ_H

#include "io/input/format.h"

#include <stddef.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A failure must blame the input, and say why.
void fuzz_check_refusal(Status status, const Error *error);

// Reads the bytes as a file, and gives its shape, which is zeroed if it is refused. What has been
// checked must be readable, and parts of rows, last first, must give what the whole does.
Shape fuzz_check_file(const Format *format, DataFile file, const uint8_t *data, size_t size);

#endif
