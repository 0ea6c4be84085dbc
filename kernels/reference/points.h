// Takes entries as Sampling defines them, straight from the grid.
#ifndef CUSIM_KERNELS_REFERENCE_POINTS_H
#define CUSIM_KERNELS_REFERENCE_POINTS_H

#include "kernels/reference/script.h"

// For a launch of cones with no iterations. `script` has the values of its one sampling.
void reference_take_entry(const Script *script, const Host *host, const Launch *launch);

#endif
