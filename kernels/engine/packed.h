// Converts between all the cells of a box, and those of them that a packed field stores. Both lie
// in storage order with no padding.
#ifndef CUSIM_KERNELS_ENGINE_PACKED_H
#define CUSIM_KERNELS_ENGINE_PACKED_H

#include "model/program.h"

void packed_expand(const Program *program, int field, const Box *box, const void *stored,
                   void *cells);

// Returns false if a cell that is not stored is other than +0.
bool packed_compress(const Program *program, int field, const Box *box, const void *cells,
                     void *stored);

#endif
