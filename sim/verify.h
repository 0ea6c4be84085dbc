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
    const char *scalar; // the first that differed, if no field had
} Verifier;

MUST_CHECK Status verifier_open(const Program *program, const Engine *engine, Verifier *verifier,
                                Error *error);
void verifier_close(Verifier *verifier);

// Compares every field, and every definition that a frame holds. The engine must hold no snapshot.
MUST_CHECK Status verifier_compare(Verifier *verifier, Engine *engine, int64_t step, Error *error);

// Reports the worst difference: as a message, or as STATUS_NUMBERS if it is too large.
MUST_CHECK Status verifier_verdict(const Verifier *verifier, Error *error);

#endif
