// The operator that multigrid inverts in place of A: one that links a cell only to its face
// neighbours, with no negative coefficient. It has the same response as A to a constant, a slope
// and a curve along each axis. A fourth-order operator gets a product of two.
#ifndef CUSIM_MODEL_SOLVE_COMPACT_H
#define CUSIM_MODEL_SOLVE_COMPACT_H

#include "model/solve/system.h"

// Appends the stages that set the operator's numbers. Returns false if NUMBER_DOUBT is sure to be
// 0.
bool compact_measure(System *system, Stages *stages);

// After those, appends the stages that make the levels.
void compact_set_up(System *system, Stages *stages);

// Appends the stages that put the preconditioner's answer to a vector in VECTOR_CORRECTION.
void compact_invert(const System *system, SolveVector vector, Stages *stages);

#endif
