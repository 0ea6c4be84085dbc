// Keeps in a result the arrays that a host program gave in memory, so that it repeats the run.
#ifndef CUSIM_IO_RESULT_GIVEN_H
#define CUSIM_IO_RESULT_GIVEN_H

#include "io/hdf5.h"
#include "io/result/layout.h"

double given_bytes(const Provenance *provenance);
MUST_CHECK Status given_write(Hdf5Scope *scope, hid_t file, hid_t group_creation,
                              const Provenance *provenance);

#endif
