// --max-wall: how early a run must stop stepping in order to have exited in time.
#ifndef CUSIM_SIM_DEADLINE_H
#define CUSIM_SIM_DEADLINE_H

typedef struct {
    double limit, chunk_seconds;
    double state_bytes, frame_bytes;
    double entry_bytes;        // of records, not yet on disk
    double checkpoint_seconds; // that the last one took, or 0
    double disk_rate;          // bytes a second, as frames have shown, or 0
} Deadline;

// The time, counted like the limit, from which no further chunk of steps may begin.
double deadline_last_start(const Deadline *deadline);

#endif
