// A simulation's state, parked in the host's memory between one engine and the next. So the two
// never need the device's memory at once, and the state survives if the second fails to open.
#ifndef CUSIM_SIM_PARKING_H
#define CUSIM_SIM_PARKING_H

#include "kernels/engine.h"

// A zeroed Parking is empty.
typedef struct {
    Box owned;
    size_t field_bytes;
    char *cells;
    double *scalars;
} Parking;

// These are collective, and need the engine to have been entered.
MUST_CHECK Status parking_fill(Parking *parking, const Program *program, Engine *engine,
                               Error *error);
MUST_CHECK Status parking_load(const Parking *parking, const Program *program, Instant now,
                               Engine *engine, Error *error);
void parking_free(Parking *parking);

// Refuses a program whose state has other fields, scalars or cells.
MUST_CHECK Status parking_check(const Program *old, const Program *program, Error *error);

#endif
