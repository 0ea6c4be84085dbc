// Writes the code of some cones, as text that is both C and CUDA.
#ifndef CUSIM_KERNELS_CONES_SOURCE_H
#define CUSIM_KERNELS_CONES_SOURCE_H

#include "base/text.h"
#include "kernels/cones/cones.h"

// It follows emit_prelude, and ends with run_tile of templates/cone_tile.h. `loops` is the back
// end's text for what that and the stages use, such as FOR_CELLS. Returns the number of nodes.
int cones_emit(Text *out, const Cones *cones, const char *loops);

#endif
