// Works out the length of the run, and how often things fall due in it.
#ifndef CUSIM_MODEL_LOWER_SCHEDULE_H
#define CUSIM_MODEL_LOWER_SCHEDULE_H

#include "model/lower/lowering.h"

MUST_CHECK Status schedule_lower(Lowering *lowering);

// Binds the keys `every` and `interval` of a group, such as "output". With neither, the cadence
// stays as it is. A varying step then lands on the interval, which makes that a setting.
MUST_CHECK Status schedule_bind_cadence(Lowering *lowering, const Formula *every,
                                        const Formula *interval, const char *group,
                                        Cadence *cadence);

#endif
