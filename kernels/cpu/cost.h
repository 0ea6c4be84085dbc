// A rough model of the time that a pipeline takes on tiles of some shape. It picks the shape of an
// untuned kernel, and those that the tuner tries.
#ifndef CUSIM_KERNELS_CPU_COST_H
#define CUSIM_KERNELS_CPU_COST_H

#include "kernels/cpu/tiling.h"

// The quickest tiling of a box, as for tiling_start, with this shape.
Tiling cost_fit_shape(const Program *program, const Pipeline *pipeline, const Machine *machine,
                      const Box *cells, TileShape shape);

// Gives the tilings of up to `most` shapes that are possible, the quickest first, and their count.
int cost_rank_shapes(const Program *program, const Pipeline *pipeline, const Machine *machine,
                     const Box *cells, Tiling *best, int most);

// Whether work of this many cycles is done sooner by all threads than by one.
bool cost_pays_for_threads(const Machine *machine, double cycles);

#endif
