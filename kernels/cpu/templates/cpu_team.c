// Shares tasks among OpenMP threads.
#ifndef CUSIM_KERNELS_CPU_CALLS_H
#include "kernels/cpu/templates/cpu_calls.h"
#endif

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>

int omp_get_thread_num(void);
int omp_pause_resource_all(int kind) __attribute__((weak)); // since OpenMP 5

// The child of a fork would wait for ever for threads that it does not have.
static void dismiss_threads(void) {
    enum { SOFT_PAUSE = 1 };
    if (omp_pause_resource_all)
        omp_pause_resource_all(SOFT_PAUSE);
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(dismiss_threads, 0, 0);
}

typedef struct {
    _Alignas(2 * LINE_BYTES) _Atomic int64_t next;
    int64_t end;
} Share;

// Each thread starts on the same stretch of tasks every time, so it works on the pages that it
// touched first and the lines that it has cached. Then it helps any that are behind.
void team(int threads, int64_t count, Task *task, void *context) {
    Share shares[threads];
    for (int i = 0; i < threads; i++) {
        atomic_init(&shares[i].next, count * i / threads);
        shares[i].end = count * (i + 1) / threads;
    }
#pragma omp parallel num_threads(threads)
    {
        int self = omp_get_thread_num();
        fenv_t modes; // a host program shares these threads, and may have turned subnormals off
        if (self > 0) {
            fegetenv(&modes);
            fesetenv(FE_DFL_ENV);
        }
        for (int i = 0; i < threads; i++) {
            Share *share = &shares[(self + i) % threads];
            while (atomic_load(&share->next) < share->end) {
                int64_t number = atomic_fetch_add(&share->next, 1);
                if (number < share->end)
                    task(context, number, self);
            }
        }
        if (self > 0)
            fesetenv(&modes);
    }
}
