// Writes a loop as C for vector units: no boundary test and no remainder.
#ifndef CUSIM_KERNELS_CPU_VECTOR_H
#define CUSIM_KERNELS_CPU_VECTOR_H

#include "base/text.h"
#include "kernels/cpu/body.h"

// Defines the CellFunction OWN(entry), which follows the filters' tables of cell_emit_support.
// It runs `interior`, if there is one, where it can. Returns the nodes that it wrote.
int vector_emit(Text *out, const Loop *loop, Variant variant, const Body *edge,
                const Body *interior);

#endif
