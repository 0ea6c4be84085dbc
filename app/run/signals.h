// Signals that ask a run to checkpoint and stop.
#ifndef CUSIM_APP_RUN_SIGNALS_H
#define CUSIM_APP_RUN_SIGNALS_H

#include "base/error.h"

// Catches SIGUSR1, SIGTERM and SIGINT, and makes a file-size limit a failed write. A second Ctrl-C,
// a second or more after the first, ends the program at once.
MUST_CHECK Status signals_catch(Error *error);

// The number of the signal that has come, or 0.
int signals_received(void);
const char *signals_name(int number);

#endif
