// A bar on a terminal, or else a plain line every ten seconds.
#ifndef CUSIM_APP_PROGRESS_H
#define CUSIM_APP_PROGRESS_H

#include "model/program.h"

typedef struct {
    const Program *program;
    bool on_terminal;
    int64_t shown_step;
    double shown_at;       // when `shown_step` was reached
    double steps, seconds; // recent work, in which the past fades
} Progress;

// `step` is where the run starts or resumes.
Progress progress_start(const Program *program, int64_t step);

// Costs one look at the clock unless a new line is due. The next other output removes the bar.
void progress_update(Progress *progress, int64_t step);

#endif
