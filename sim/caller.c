#include "sim/caller.h"

#include "base/c_locale.h"
#include "io/hdf5.h"
#include "kernels/cuda/nvrtc_folders.h"

#include <signal.h>
#include <stdio.h>

_Static_assert((int)CUSIM_MACHINE_ERROR == STATUS_MACHINE &&
                   (int)CUSIM_CONFIG_ERROR == STATUS_INPUT &&
                   (int)CUSIM_DIVERGED == STATUS_NUMBERS && (int)CUSIM_STOPPED == STATUS_STOPPED,
               "both are the exit codes");

static _Thread_local Caller *current;

const char *cusim_version(void) {
    return CUSIM_VERSION;
}

void cusim_seek_nvrtc_in(const char *folders) {
    nvrtc_folders_set(folders);
}

// The caller may have turned subnormals off, or traps on. With a floating-point unit, the calls on
// its modes cannot fail.
void caller_enter(Caller *caller, const cusim_run_options *listener) {
    static const cusim_run_options nobody;
    caller->listener = listener ? listener : &nobody;
    caller->error.place[0] = caller->error.message[0] = '\0';
    caller->locale = c_locale_use();
    (void)fegetenv(&caller->modes);
    (void)fesetenv(FE_DFL_ENV);
    caller->stop = stop_watch((StopPolicy){0});
    caller->outer = current;
    current = caller;
}

cusim_status caller_leave(Caller *caller, Status status, cusim_error *error) {
    if (status != STATUS_OK && error) {
        (void)snprintf(error->place, sizeof error->place, "%s", caller->error.place);
        (void)snprintf(error->message, sizeof error->message, "%s", caller->error.message);
    }
    current = caller->outer;
    hdf5_restore_handler();
    stop_watch(caller->stop);
    (void)fesetenv(&caller->modes);
    uselocale(caller->locale);
    return (cusim_status)status;
}

static void deliver(void *context, NoteLevel level, Place place, const char *message) {
    (void)context;
    const cusim_run_options *listener = current->listener;
    Error note;
    error_fill(&note, STATUS_OK, place, "%s", message);
    if (listener->on_note)
        listener->on_note(listener->context, level == NOTE_WARNING, note.place, note.message);
}

const Notes caller_notes = {.deliver = deliver};

void caller_show_progress(const cusim_progress *progress) {
    if (current->listener->on_progress)
        current->listener->on_progress(current->listener->context, progress);
}

void caller_show_summary(const cusim_summary *summary) {
    if (current->listener->on_end)
        current->listener->on_end(current->listener->context, summary);
}

int caller_signal(void) {
    const cusim_run_options *listener = current->listener;
    return listener->wants_stop ? listener->wants_stop(listener->context) : 0;
}

const char *caller_signal_name(int number) {
    switch (number) {
    case SIGUSR1: return "SIGUSR1";
    case SIGTERM: return "SIGTERM";
    case SIGINT: return "SIGINT";
    case SIGHUP: return "SIGHUP";
    case SIGXCPU: return "SIGXCPU";
    default: return "a signal";
    }
}
