// Costly functions of position alone, such as the shape of a source, become fields that are filled
// once. It is for those that plan/lines.h leaves. A table holds exactly the value that each step
// would compute, so no bit changes.
#ifndef CUSIM_PLAN_TABLES_H
#define CUSIM_PLAN_TABLES_H

#include "model/program.h"

// What computing an operation costs at each step, where loading a field costs 1. It is a function
// of position alone, and varies along `axes`, as bits.
typedef double Weigh(const Program *program, const Node *node, unsigned axes, bool fused);

// Sets Program.tables, and makes the step load them. A form reads no table that its stage does not.
void tables_make(Program *program, Weigh *weigh, bool fused);

#endif
