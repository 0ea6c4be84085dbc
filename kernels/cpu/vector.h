// Writes a loop as C for vector units: no branch, no boundary test, no remainder.
#ifndef CUSIM_KERNELS_CPU_VECTOR_H
#define CUSIM_KERNELS_CPU_VECTOR_H

#include "base/text.h"
#include "kernels/cpu/loop.h"
#include "kernels/cpu/traits.h"

// Defines the CellFunction loop_NUMBER. It follows the tables of cell_emit_support.
void vector_emit(const Program *program, const Traits *traits, Text *out, const Loop *loop,
                 int number);

#endif
