// Finds an array that a run has read past its end, by an index that depends on the time alone.
#ifndef CUSIM_MODEL_OVERRUN_H
#define CUSIM_MODEL_OVERRUN_H

#include "base/text.h"
#include "model/program.h"

// Looks at the steps from `first` to `last`, and appends a line that names the array of the first
// such look-up. Where the step varies, t is taken to be `time` in all of them.
void overrun_describe(const Program *program, int64_t first, int64_t last, double time,
                      Text *words);

#endif
