// Tells a blow-up from true growth, given what a field that has grown a millionfold looks like.
#ifndef CUSIM_MODEL_GROWTH_H
#define CUSIM_MODEL_GROWTH_H

#include "model/program.h"

typedef struct {
    int field;
    int64_t step, steps; // now, and how many the growth took
    double time, dt;     // now
    bool steady;         // it grew by one factor a step between the last three samples
    double gain;         // the logarithm of the factor by which it has grown
    bool goes_on;        // it has not levelled off
    FieldSet moving;     // the fields whose size has changed

    // Around its peak.
    int64_t cell[AXES];
    double values[MOST_STATE_FIELDS]; // of every field in that cell
    double wavenumber[AXES];          // of the strongest wave, in radians a cell from -pi to pi
    double correlation;               // between neighbours, on the axis where it is least
} Growth;

// Whether dt bears on the step at all. If not, no growth is a blow-up.
bool growth_depends_on_dt(const Program *program);

// Those that a step assigns.
FieldSet growth_evolving_fields(const Program *program);

// Whether a smaller dt would have stopped it.
bool growth_is_blow_up(const Program *program, const Growth *growth);

#endif
