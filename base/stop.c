#include "base/stop.h"

static _Thread_local StopPolicy watched;

StopPolicy stop_watch(StopPolicy policy) {
    StopPolicy before = watched;
    watched = policy;
    return before;
}

Status stop_check(Error *error) {
    return watched.wanted && watched.wanted()
               ? error_set(error, STATUS_STOPPED, "stopped before the first step")
               : STATUS_OK;
}

bool stop_ends_process(void) {
    return watched.ends_process;
}
