// Lets a long wait, as for a compiler, learn that the user wants the run to stop.
#ifndef CUSIM_BASE_STOP_H
#define CUSIM_BASE_STOP_H

#include "base/error.h"

#include <stdbool.h>

// Sets the function that tells, for the whole process. It is called from the thread that waits.
// With NULL, as at the start, every wait runs to its end.
void stop_watch(bool (*wanted)(void));

// STATUS_STOPPED if a stop is wanted.
MUST_CHECK Status stop_check(Error *error);

#endif
