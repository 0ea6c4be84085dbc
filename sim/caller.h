// The program that has called the library, as seen from within the call. Each function of cusim.h
// that does any work begins with caller_enter and ends with caller_leave.
#ifndef CUSIM_SIM_CALLER_H
#define CUSIM_SIM_CALLER_H

#include "base/error.h"
#include "base/stop.h"
#include "sim/cusim.h"

#include <fenv.h>
#include <locale.h>

typedef struct Caller {
    const cusim_run_options *listener; // its callbacks
    Error error;                       // for the call to fill

    // As the thread was found.
    locale_t locale;
    fenv_t modes;
    StopPolicy stop;
    struct Caller *outer; // if a callback has made this call
} Caller;

// Gives the thread the locale and arithmetic that all code assumes. `listener` may be NULL.
void caller_enter(Caller *caller, const cusim_run_options *listener);
// Puts the thread back as it was, and hands a failure on.
cusim_status caller_leave(Caller *caller, Status status, cusim_error *error);

// The rest reach the caller on this thread.

extern const Notes caller_notes;
#define caller_info(...) notes_send(&caller_notes, NOTE_INFO, (Place){0}, __VA_ARGS__)
#define caller_warning(...) notes_send(&caller_notes, NOTE_WARNING, (Place){0}, __VA_ARGS__)

void caller_show_progress(const cusim_progress *progress);
void caller_show_summary(const cusim_summary *summary);

// The number of the signal for which the run is to stop, or 0.
int caller_signal(void);
const char *caller_signal_name(int number);

#endif
