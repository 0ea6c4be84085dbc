// Finds an array that a run has read past its end.
#ifndef CUSIM_MODEL_OVERRUN_H
#define CUSIM_MODEL_OVERRUN_H

#include "base/text.h"
#include "model/program.h"

// Looks at the steps from the sample `before`, whose step is -1 if there is none, to `last`, which
// is at most that of `now`. Appends a line that names the array of the first such look-up, or else
// one that a cell's own index may have missed.
void overrun_describe(const Program *program, Instant before, Instant now, int64_t last,
                      Text *words);

// The same for one reader at one instant. It returns whether an index is out of range, though a
// condition may keep that look-up from being used.
bool overrun_describe_reader(const Program *program, int reader, Instant now, Text *words);

#endif
