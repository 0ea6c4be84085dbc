// Lays out a new result file, with all the room that it will ever have.
#ifndef CUSIM_IO_RESULT_BUILD_H
#define CUSIM_IO_RESULT_BUILD_H

#include "io/result/draft.h"
#include "io/result/layout.h"

// Leaves a closed draft whose datasets are at full length and hold nothing yet. It gets what users
// have added to the open file `earlier`, unless that is H5I_INVALID_HID.
MUST_CHECK Status build_result(const DraftName *name, const Program *program,
                               const Provenance *provenance, const Counts *capacity, hid_t earlier,
                               Error *error);

#endif
