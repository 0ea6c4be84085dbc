// The signals are blocked in every thread, and stay pending. A handler would not do: while NVRTC
// compiles, it puts in its own for SIGINT and SIGTERM, which exit.
#include "app/signals.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

// `nohup` and its like ignore a signal so that the run survives it.
static const struct {
    int number;
    bool unless_ignored;
} caught[] = {{SIGUSR1, false}, {SIGTERM, false}, {SIGINT, false}, {SIGHUP, true}, {SIGXCPU, true}};

static bool stays_ignored[COUNT_OF(caught)];
static atomic_bool interrupted;

static void note_ignored(void) {
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        struct sigaction given;
        stays_ignored[i] = caught[i].unless_ignored &&
                           sigaction(caught[i].number, NULL, &given) == 0 &&
                           given.sa_handler == SIG_IGN;
    }
}

// This runs before any library starts: UCX, which many an MPI links to, takes SIGHUP as it loads.
__attribute__((section(".preinit_array"), used)) static void (*note_at_start)(void) = note_ignored;

// Takes each SIGINT as it comes. One Ctrl-C may arrive twice, from the terminal and from a
// launcher, hence the second's grace.
static void *count_interrupts(void *unused) {
    sigset_t only;
    int number;
    if (sigemptyset(&only) || sigaddset(&only, SIGINT) || sigwait(&only, &number))
        return unused;
    interrupted = true;
    for (double first = clock_seconds(); clock_seconds() - first < 1;)
        if (sigwait(&only, &number))
            return unused;
    if (signal(SIGINT, SIG_DFL) != SIG_ERR && !pthread_sigmask(SIG_UNBLOCK, &only, NULL))
        (void)raise(SIGINT);
    return unused;
}

Status signals_catch(Error *error) {
    sigset_t blocked;
    bool failed = sigemptyset(&blocked) != 0 || signal(SIGXFSZ, SIG_IGN) == SIG_ERR ||
                  signal(SIGPIPE, SIG_IGN) == SIG_ERR;
    for (size_t i = 0; i < COUNT_OF(caught) && !failed; i++)
        failed = stays_ignored[i] ? signal(caught[i].number, SIG_IGN) == SIG_ERR
                                  : sigaddset(&blocked, caught[i].number) != 0;
    pthread_t thread;
    int cause = failed ? errno : pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    cause = cause ? cause : pthread_create(&thread, NULL, count_interrupts, NULL);
    return cause ? error_set(error, STATUS_MACHINE, "cannot catch signals: %s", strerror(cause))
                 : STATUS_OK;
}

int signals_received(void) {
    sigset_t pending;
    bool known = sigpending(&pending) == 0;
    for (size_t i = 0; known && i < COUNT_OF(caught); i++)
        if (sigismember(&pending, caught[i].number) == 1)
            return caught[i].number;
    return interrupted ? SIGINT : 0;
}
