#include "app/run/signals.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

static const struct {
    int number;
    const char *name;
} caught[] = {{SIGUSR1, "SIGUSR1"}, {SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"}};

static atomic_int received;
static atomic_llong first_interrupt_ms;

// One Ctrl-C may arrive twice, from the terminal and from a launcher, hence the wait.
static void note(int number) {
    received = number;
    if (number != SIGINT)
        return;
    long long now = (long long)(clock_seconds() * 1000), first = 0;
    if (!atomic_compare_exchange_strong(&first_interrupt_ms, &first, now) && now - first >= 1000) {
        (void)signal(SIGINT, SIG_DFL);
        (void)raise(SIGINT);
    }
}

Status signals_catch(Error *error) {
    struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESTART};
    int failed = sigemptyset(&action.sa_mask) != 0 || signal(SIGXFSZ, SIG_IGN) == SIG_ERR ||
                 signal(SIGPIPE, SIG_IGN) == SIG_ERR;
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        failed |= sigaction(caught[i].number, &action, NULL) != 0;
    return failed ? error_set(error, STATUS_MACHINE, "cannot catch signals: %s", strerror(errno))
                  : STATUS_OK;
}

int signals_received(void) {
    return received;
}

const char *signals_name(int number) {
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        if (caught[i].number == number)
            return caught[i].name;
    return "a signal";
}
