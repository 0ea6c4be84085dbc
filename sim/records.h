// Takes the entries of a program's records from an engine, without keeping the device waiting, and
// hands them to a sink. It knows of no file. Calls are collective.
#ifndef CUSIM_SIM_RECORDS_H
#define CUSIM_SIM_RECORDS_H

#include "kernels/engine.h"

// Gets each record's entries in order, on every rank alike, and each item on one of them. An entry
// lasts for the call. All work
// that was submitted before its step is done by then.
typedef Status EntrySink(void *context, const RecordEntry *entry, Error *error);

typedef struct {
    const Program *program;
    Engine *engine;
    EntrySink *sink;
    void *context;
    bool is_quiet;                 // it gives no warnings
    bool has_warned[MOST_RECORDS]; // of an array that has run out
} Records;

// Not collective. How far the engine may advance before the next records_take.
int64_t records_steps_to_next(const Records *records);

// Submits the entries that are due at the engine's step, and hands over those that are ready. Call
// it at the first step, and wherever records_steps_to_next or an interval has led.
MUST_CHECK Status records_take(Records *records, Error *error);

// Hands over the entries that are ready.
MUST_CHECK Status records_collect(Records *records, Error *error);

// Waits for all entries so far, and hands them over.
MUST_CHECK Status records_finish(Records *records, Error *error);

#endif
