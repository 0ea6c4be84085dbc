// --verify: the reference back end, stepped beside the run and compared with it. Collective.
#ifndef CUSIM_SIM_VERIFY_H
#define CUSIM_SIM_VERIFY_H

#include "kernels/engine.h"
#include "sim/difference.h"

typedef struct {
    const Program *program;
    Engine *reference; // NULL in a run without --verify
    int64_t frames;    // compared
    bool failed;
    Difference worst; // so far, and where
    int field;
    int64_t step;
    uint64_t hashes[2][MOST_RECORDS]; // of each record's entries: the run's, and the reference's
    const char *record;               // the first that differs, or NULL
    const char *scalar;               // the first that differed, if no field had
} Verifier;

MUST_CHECK Status verifier_open(const Program *program, const Engine *engine, Verifier *verifier,
                                Error *error);
void verifier_close(Verifier *verifier);

// Not collective. Takes in each entry of the run's records.
void verifier_note_entry(Verifier *verifier, const RecordEntry *entry);

// Takes the reference's entries, wherever the run calls records_take.
MUST_CHECK Status verifier_take_entries(Verifier *verifier, Error *error);

// The run's entries so far must all have been noted. Compares those, and then
// every field, and every definition that a frame holds. The engine must hold no snapshot.
MUST_CHECK Status verifier_compare(Verifier *verifier, Engine *engine, int64_t step, Error *error);

// Reports the worst difference: as a message, or as STATUS_NUMBERS if it is too large.
MUST_CHECK Status verifier_verdict(const Verifier *verifier, Error *error);

#endif
