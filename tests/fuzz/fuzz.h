// What the fuzz targets share. A target aborts when a property does not hold.
#ifndef CUSIM_TESTS_FUZZ_FUZZ_H
#define CUSIM_TESTS_FUZZ_FUZZ_H

#include "model/data.h"

#include <stddef.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A failure must blame the input, and say why.
void fuzz_check_refusal(Status status, const Error *error);

// Reading parts of rows, last first, must give what reading the whole does.
void fuzz_check_boxes(const Shape *shape, void (*read)(void *, const Box *, double *),
                      void *source);

#endif
