#include "base/clock.h"

#include <stdlib.h>
#include <time.h>

double clock_seconds(void) {
    struct timespec now;
    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        abort(); // POSIX requires this clock
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
