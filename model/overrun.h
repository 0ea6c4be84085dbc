// Finds an array that a run has read past its end, by an index that depends on the time alone.
#ifndef CUSIM_MODEL_OVERRUN_H
#define CUSIM_MODEL_OVERRUN_H

#include "base/text.h"
#include "model/program.h"

// Looks at the steps from `first` on that lead up to `now`; with a varying step, at the last of
// them. If one has such a look-up, it appends a sentence that names the array, and returns true.
bool overrun_describe(const Program *program, int64_t first, Instant now, Text *words);

#endif
