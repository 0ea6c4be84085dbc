// Signals that ask a run to checkpoint and stop.
#ifndef CUSIM_APP_SIGNALS_H
#define CUSIM_APP_SIGNALS_H

#include "base/error.h"

// Catches SIGUSR1, SIGTERM and SIGINT, and also SIGHUP and SIGXCPU unless they are ignored. A
// second Ctrl-C, a second or more after the first, ends the program at once. A file-size limit
// becomes a failed write, and so does a pipe with no reader: the signal that stops a run also ends
// the `tee` behind it. Call it before any other thread starts.
MUST_CHECK Status signals_catch(Error *error);

// The number of the signal that has come, or 0.
int signals_received(void);

#endif
