#include "base/stop.h"

static bool (*_Atomic watched)(void);

void stop_watch(bool (*wanted)(void)) {
    watched = wanted;
}

Status stop_check(Error *error) {
    bool (*wanted)(void) = watched;
    return wanted && wanted() ? error_set(error, STATUS_STOPPED, "stopped before the first step")
                              : STATUS_OK;
}
