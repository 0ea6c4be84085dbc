// Lowers a `solve` to stages. All of them but the preconditioner's are ordinary ones, so a solve
// has the same bits and iterations on every back end and split.
#ifndef CUSIM_MODEL_SOLVE_SOLVE_H
#define CUSIM_MODEL_SOLVE_SOLVE_H

#include "model/lower/leaves.h"
#include "model/lower/stages.h"
#include "model/lower/statement.h"

MUST_CHECK Status solve_lower(Lowering *lowering, const Statement *statement,
                              const Context *context, Stages *stages);

#endif
