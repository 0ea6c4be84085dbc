// Interprets values at single cells and at points, straight from the grid.
#ifndef CUSIM_KERNELS_REFERENCE_POINTS_H
#define CUSIM_KERNELS_REFERENCE_POINTS_H

#include "kernels/reference/script.h"

// For a launch of cones with no iterations. `script` has the values of its one sampling.
void reference_take_entry(const Script *script, const Host *host, const Launch *launch);

// For a reduce stage of REGION_CELL. The first root of `script` is its value.
void reference_probe(const Script *script, Host *host, const Stage *stage, const Launch *launch);

#endif
