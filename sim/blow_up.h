// Watches the samples for a field that has grown a millionfold, and only then looks at its cells
// to see whether it has blown up.
#ifndef CUSIM_SIM_BLOW_UP_H
#define CUSIM_SIM_BLOW_UP_H

#include "kernels/engine.h"

// A field's size is the largest absolute value of its cells.
typedef struct {
    double size;
    double rates[2];  // of its logarithm a step, before the last sample and the one before
    double baseline;  // its first size other than 0
    int64_t since;    // the step from which it has grown
    double suspicion; // the size at which it needs a look
} FieldSize;

// Plain data. A zeroed one has seen no sample.
typedef struct {
    FieldSize fields[MOST_STATE_FIELDS];
    int64_t step;       // of the last sample
    double time, dt;    // there
    bool suspects;      // some field has needed a look,
    int64_t suspect_at; // since the sample of this step
} BlowUpWatch;

void blow_up_note(BlowUpWatch *watch, const Program *program, int64_t step, const double *series);

// Needs a snapshot of the state at the last sample. Gives a field that has blown up, or -1.
// Collective.
MUST_CHECK Status blow_up_look(BlowUpWatch *watch, const Program *program, Engine *engine,
                               int *field, Error *error);

#endif
