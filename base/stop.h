// Lets a long wait, as for a compiler, learn that the user wants the run to stop.
#ifndef CUSIM_BASE_STOP_H
#define CUSIM_BASE_STOP_H

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    bool (*wanted)(void); // with NULL, as at the start, every wait runs to its end
    bool ends_process;    // _exit follows a stop, so a thread may be left at work
} StopPolicy;

// Sets the policy for the waits of this thread, and returns the one before.
StopPolicy stop_watch(StopPolicy policy);
bool stop_ends_process(void);

// STATUS_STOPPED if a stop is wanted.
MUST_CHECK Status stop_check(Error *error);

#endif
