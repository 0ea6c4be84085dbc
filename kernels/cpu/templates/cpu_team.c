// Shares tasks among OpenMP threads.
#ifndef CUSIM_KERNELS_CPU_CALLS_H
#include "kernels/cpu/templates/cpu_calls.h"
#endif

#include <stdatomic.h>

int omp_get_thread_num(void);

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
        for (int i = 0; i < threads; i++) {
            Share *share = &shares[(self + i) % threads];
            while (atomic_load(&share->next) < share->end) {
                int64_t number = atomic_fetch_add(&share->next, 1);
                if (number < share->end)
                    task(context, number, self);
            }
        }
    }
}
