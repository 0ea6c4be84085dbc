// Writes a loop as C that a compiler can vectorise: no branch, no boundary test, no remainder.
#ifndef CUSIM_KERNELS_CPU_VECTOR_H
#define CUSIM_KERNELS_CPU_VECTOR_H

#include "base/text.h"
#include "kernels/cpu/loop.h"

typedef struct Vectoriser Vectoriser;

Vectoriser *vector_new(const Program *program);
void vector_free(Vectoriser *vectoriser);

// Whether every index, with the margins of a tile, fits 32 bits.
bool vector_has_narrow_index(const Grid *grid);

// Defines the CellFunction loop_NUMBER. It follows the tables of cell_emit_support.
void vector_emit(const Vectoriser *vectoriser, Text *out, const Loop *loop, int number);

#endif
