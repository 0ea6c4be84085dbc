// The Krylov methods, as stages. Both are flexible: they allow for a preconditioner that rounds.
#ifndef CUSIM_MODEL_SOLVE_KRYLOV_H
#define CUSIM_MODEL_SOLVE_KRYLOV_H

#include "model/solve/system.h"

// In words. Conjugate gradients need a symmetric operator and preconditioner.
const char *krylov_name(const System *system);

// Appends the stages that improve VECTOR_SOLUTION for VECTOR_RIGHT, to NUMBER_TOLERANCE and in
// NUMBER_LIMIT iterations, which is at most `most`. They end with the numbers of the true residual.
void krylov_iterate(const System *system, int64_t most, Stages *stages);

// From those numbers: whether the solve has succeeded, and whether they are all finite.
NodeId krylov_has_converged(const System *system);
NodeId krylov_is_finite(const System *system);

#endif
