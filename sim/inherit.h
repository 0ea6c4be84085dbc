// The config that repeats a result reads the arrays that a host program gave from that result. A
// run that takes the result's name must keep them too, or it could be neither resumed nor repeated.
#ifndef CUSIM_SIM_INHERIT_H
#define CUSIM_SIM_INHERIT_H

#include "model/model.h"

// Adds those that the model reads from the file `output` to its given arrays. Not collective.
MUST_CHECK Status inherit_arrays(Model *model, const char *output, Error *error);

#endif
