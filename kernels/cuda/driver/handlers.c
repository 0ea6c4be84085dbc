#include "kernels/cuda/driver/handlers.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>

// None of the calls here can fail with these arguments.
static const int taken[] = {SIGINT, SIGTERM, SIGXFSZ};
static struct sigaction saved[COUNT_OF(taken)];
static int guard_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void handlers_guard(void) {
    (void)pthread_mutex_lock(&lock);
    for (size_t i = 0; guard_count == 0 && i < COUNT_OF(taken); i++)
        (void)sigaction(taken[i], NULL, &saved[i]);
    guard_count++;
    (void)pthread_mutex_unlock(&lock);
}

// Ignoring a signal again would discard one that is pending, so only a change is undone.
void handlers_restore(void) {
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        struct sigaction now;
        if (sigaction(taken[i], NULL, &now) == 0 &&
            (now.sa_handler != saved[i].sa_handler || now.sa_flags != saved[i].sa_flags))
            (void)sigaction(taken[i], &saved[i], NULL);
    }
}

void handlers_release(void) {
    (void)pthread_mutex_lock(&lock);
    handlers_restore();
    guard_count--;
    (void)pthread_mutex_unlock(&lock);
}
