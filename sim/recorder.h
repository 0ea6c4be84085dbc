// Feeds a result with samples, frames and records. With one rank, large frames, records and all
// commits are written on a second thread while stepping goes on. Calls are collective, and come
// from the main thread. A failure may be that of an earlier call, and every later call repeats it.
#ifndef CUSIM_SIM_RECORDER_H
#define CUSIM_SIM_RECORDER_H

#include "io/result.h"
#include "kernels/engine.h"

typedef struct Recorder Recorder;

// Whether frames are large and frequent enough for a spare copy of them on the device to pay.
bool recorder_wants_overlap(const Program *program);

Recorder *recorder_new(const Program *program, Engine *engine, Result *result);
void recorder_free(Recorder *recorder);

// These three pass over a step that the result has already, as after resuming.
void recorder_add_sample(Recorder *recorder, const Sample *sample);
MUST_CHECK Status recorder_add_frame(Recorder *recorder, int64_t step, const Timing *timing,
                                     Error *error);

// Entries are copied, and written many at a time. This waits only if the disk falls far behind,
// or cannot be written to meanwhile, and adds that time to `waited`.
MUST_CHECK Status recorder_add_entry(Recorder *recorder, const RecordEntry *entry, double *waited,
                                     Error *error);

// Not collective. Whether something has waited a second for a commit, or a failure is to be told.
bool recorder_wants_commit(Recorder *recorder);

// Begins a commit of all that was added.
MUST_CHECK Status recorder_commit(Recorder *recorder, RunStatus status, const Timing *timing,
                                  Error *error);

// Returns when the result has everything, committed or not. Until the next call, the caller may use
// the result and the engine's snapshot.
MUST_CHECK Status recorder_drain(Recorder *recorder, Error *error);

// After a failure elsewhere: commits what was added, if it can.
void recorder_salvage(Recorder *recorder);

// Not collective. The bytes of the records' entries that no commit has begun to save.
double recorder_unsaved_bytes(const Recorder *recorder);

// Not collective. Bytes a second at which large frames have reached the disk, or 0 if unknown.
double recorder_disk_rate(const Recorder *recorder);

#endif
