#include "kernels/cpu/cores.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/ranks.h"
#include "kernels/free_memory.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int allowed_cores(void) {
    cpu_set_t sets[16];
    if (sched_getaffinity(0, sizeof sets, sets) == 0)
        return CPU_COUNT_S(sizeof sets, sets);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int cores_share(void) {
    int64_t cores = (int64_t)fmin((double)allowed_cores() / ranks_sharing_cores(),
                                  ceil(free_cores("")) / ranks_local_count());
    const char *asked = getenv("OMP_NUM_THREADS");
    long limit = asked ? strtol(asked, NULL, 10) : 0;
    return (int)greatest(1, limit > 0 ? least(cores, limit) : cores);
}

static double cache_bytes(int name, double usual) {
    long bytes = sysconf(name);
    return bytes > 0 ? (double)bytes : usual;
}

// A virtual machine is told of all of the last cache, but shares it with others that it cannot see.
Machine cores_machine(int threads) {
    static const double most_shared = 10 << 20, most_whole = 32 << 20;
    double near = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10);
    double last = cache_bytes(_SC_LEVEL3_CACHE_SIZE, 8 << 20);
    double share = fmin(most_shared, last / (double)greatest(1, sysconf(_SC_NPROCESSORS_ONLN)));
    Machine machine = {threads,
                       4,
                       cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10),
                       near,
                       near + share,
                       fmax(fmin(last, most_whole), threads * (near + share))};
#ifdef __x86_64__
    machine.vectors_in_line = __builtin_cpu_supports("avx512f") ? 1
                              : __builtin_cpu_supports("avx")   ? 2
                                                                : 4;
#endif
    return machine;
}

void cores_add_signature(Text *text) {
    static const char *const labels[] = {"vendor_id", "cpu family", "model", "flags",    "Features",
                                         "CPU impl",  "CPU part",   "cpu\t", "revision", "isa"};
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) {
        char host[256] = "";
        if (gethostname(host, sizeof host - 1) == 0)
            text_printf(text, "%s\n", host);
        return;
    }
    // The first core stands for all, and an empty line ends it.
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 1)
        for (size_t i = 0; i < COUNT_OF(labels); i++)
            if (strncmp(line, labels[i], strlen(labels[i])) == 0)
                text_add(text, line);
    free(line);
    (void)fclose(file); // only read
}
