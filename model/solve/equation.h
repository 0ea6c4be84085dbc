// Binds a `solve`, and checks that its equation is linear in the unknown.
#ifndef CUSIM_MODEL_SOLVE_EQUATION_H
#define CUSIM_MODEL_SOLVE_EQUATION_H

#include "model/lower/statement.h"

// Temporaries. Those from VECTOR_RIGHT on are 0 in the cells that are held.
typedef enum {
    VECTOR_HELD, // the field, with its unknowns 0
    VECTOR_MASK,
    VECTOR_RIGHT,
    VECTOR_SOLUTION,
    VECTOR_RESIDUAL,
    VECTOR_DIRECTION,
    VECTOR_CORRECTION, // what the preconditioner gives
    VECTOR_SHADOW,     // these three are BiCGStab's alone
    VECTOR_IMAGE,
    VECTOR_SECOND_IMAGE,
    VECTOR_COUNT
} SolveVector;

// A solve may be lowered several times, as for each Runge-Kutta stage. They share what is here, so
// that they have the same kernels and levels.
struct Solve {
    double tolerance;
    int64_t iterations;
    Root mean; // NO_NODE if it is not given
    int first_vector;
    int first_scalar; // 0 until it is lowered
    const char *name; // in the program's arena, such as "'u' in update[0]"
};

// The statement assigns the unknown. Its value is the left side less the right, in which the
// unknown is a FIELD_UNKNOWN.
MUST_CHECK Status equation_bind(Lowering *lowering, const ModelSolve *written, const char *setting,
                                Statement *statement);

#endif
