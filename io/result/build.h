// Lays out a new result file, with all the room that it will ever have.
#ifndef CUSIM_IO_RESULT_BUILD_H
#define CUSIM_IO_RESULT_BUILD_H

#include "io/result/draft.h"
#include "io/result/layout.h"

// Leaves a closed draft whose datasets are at full length and hold nothing yet.
MUST_CHECK Status build_result(const DraftName *name, const Program *program,
                               const Provenance *provenance, const Counts *capacity, Error *error);

#endif
