#include "sim/deadline.h"

#include <math.h>

static const double slow_disk_rate = 100e6, safety = 1.5;

// The chunk may end in a frame, and the device and the writer may each be a turn behind.
double deadline_last_start(const Deadline *deadline) {
    double rate = deadline->checkpoint_seconds > 0
                      ? deadline->state_bytes / deadline->checkpoint_seconds
                      : deadline->disk_rate;
    double bytes =
        safety * (deadline->state_bytes + 2 * deadline->frame_bytes + deadline->entry_bytes);
    // A mere guess must leave time for progress.
    double writing = rate > 0 ? bytes / rate : fmin(bytes / slow_disk_rate, deadline->limit / 2);
    double leaving = fmin(0.25 + deadline->limit / 100, 30);
    return deadline->limit - 2 * deadline->chunk_seconds - writing - leaving;
}
