// Makes the graph's numbering independent of the model's numbers. Kernels name values after their
// nodes, and folding constants leaves behind more or fewer unused ones as values happen to match.
#ifndef CUSIM_PLAN_RENUMBER_H
#define CUSIM_PLAN_RENUMBER_H

#include "model/program.h"

// Drops the unused nodes, and puts each constant just before its first user. The others keep their
// order. Each constant gets its ConstantKind from its user.
void renumber_nodes(Program *program);

#endif
