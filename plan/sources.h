// Takes the injections out of the map stages. A source reaches few cells, so a stage's kernel
// computes the whole grid as if there were none, and kernels/cones/ then mends those cells.
#ifndef CUSIM_PLAN_SOURCES_H
#define CUSIM_PLAN_SOURCES_H

#include "model/program.h"

// Sets Stage.map.injecting. It comes after renumber_nodes, which gives the copy stages of its own.
void sources_take_out(Program *program);

#endif
