#ifndef CUSIM_BASE_CLOCK_H
#define CUSIM_BASE_CLOCK_H

// Seconds on a clock that never goes back.
double clock_seconds(void);

#endif
