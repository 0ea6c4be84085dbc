// The config's sets of points, and the values that are sampled at them.
#ifndef CUSIM_MODEL_LOWER_POINTS_H
#define CUSIM_MODEL_LOWER_POINTS_H

#include "model/lower/stages.h"

// After this, inject can be bound. time.dt may use it, and positions may use a fixed dt.
void points_declare(Lowering *lowering);

// Reads the positions, once the grid is known.
MUST_CHECK Status points_bind(Lowering *lowering);

// The number of the set that the value of `setting` names.
MUST_CHECK Status points_find(Lowering *lowering, const Formula *name, const char *setting,
                              int *set);

// Adds a Sampling of some expressions, and gives its number. It comes after the step is lowered,
// and before the walls are finished.
MUST_CHECK Status points_add_sampling(Lowering *lowering, int set, const Root *values, int count,
                                      int64_t every, int64_t from, int *sampling);

#endif
