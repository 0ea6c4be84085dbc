// A bar on a terminal, or else a plain line every ten seconds.
#ifndef CUSIM_APP_PROGRESS_H
#define CUSIM_APP_PROGRESS_H

#include "sim/cusim.h"

// A zeroed Progress has not begun.
typedef struct {
    bool has_begun, on_terminal;
    cusim_progress shown;
    double shown_at;                 // when that was reached
    double steps, fraction, seconds; // recent work, in which the past fades
} Progress;

// The first call tells where the run starts or resumes. Costs one look at the clock unless a new
// line is due. The next other output removes the bar.
void progress_update(Progress *progress, const cusim_progress *now);

#endif
