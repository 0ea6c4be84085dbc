// Writes the values of nodes at one cell, as text that is both C and CUDA.
//
// The text follows emit_prelude, and these definitions from the back end:
//   real, Index                   the program's precision; a signed type that holds index + reach
//   Context                       a struct with `step`, `pass`, and arrays `clock` and `scalars`
//   CELL_HELD(at, field, x, y, z) a held cell of a field, given `const Context *at`
//   CELL_INJECTED(at, slot)       the value of an OP_INJECT, if the roots have one
//   CELL_TABLE                    what declares a constant table, such as `static const`
#ifndef CUSIM_KERNELS_CELL_H
#define CUSIM_KERNELS_CELL_H

#include "base/text.h"
#include "model/program.h"

typedef struct {
    NodeId *nodes;
    int count;
} Roots;

// Declares what the roots need at file scope: the tables of their filters, and for each view N
//     real view_N(const Context *at, Index x, Index y, Index z)
// which reads at any distance outside the grid. `cut` is Setup.cut.
void cell_emit_support(Text *out, const Program *program, unsigned cut, const Roots *roots);

// Writes an expression for an OP_LOAD. `cell` names the cell's indices, which move inside a filter.
typedef void CellLoad(Text *out, const Program *program, const Node *load,
                      const char *const cell[AXES], void *context);

CellLoad cell_load_anywhere; // through the view
CellLoad cell_load_moved;    // likewise, for a cell that may itself be outside
CellLoad cell_load_inside;   // with no test, for a cell whose every read is of a held cell

// Writes statements that give each root N, and all it needs, a constant `vN`. They use `at`, and
// the cell's indices `x`, `y` and `z`.
void cell_emit_values(Text *out, const Program *program, const Roots *roots, CellLoad *load,
                      void *context);

// The same with cell_load_anywhere, where each filter already has its `vN`.
void cell_emit_after_filters(Text *out, const Program *program, const Roots *roots);

// Taps that follow one another along x form a run. This is the length of the one that starts at
// tap `first`; the table `runs_N` of filter N lists them.
int cell_run_length(const Filter *filter, int first);

#endif
