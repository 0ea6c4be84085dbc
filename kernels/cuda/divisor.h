// Division by a constant as fma(a, high, a * low), after Brisebarre, Muller and Raina (2004).
#ifndef CUSIM_KERNELS_CUDA_DIVISOR_H
#define CUSIM_KERNELS_CUDA_DIVISOR_H

#include "base/text.h"
#include "model/graph.h"

// The parts have one sign, so that zeros and infinities come out right.
typedef struct {
    double high, low;
} Inverse;

// Returns false unless the two forms of templates/guess.cuh, this and the one for tiny values of
// `a`, round every quotient correctly. Most divisors pass.
bool divisor_invert(Type type, double divisor, Inverse *inverse);

// The numbers of Scaled in templates/guess.cuh, for tiny dividends.
typedef struct {
    double inverse, lifted, lift, first, second;
} TinyInverse;

// These are for a divisor that passed.
Inverse divisor_inverse(Type type, double divisor);
TinyInverse divisor_tiny_inverse(Type type, double divisor);

// Likewise. They append the arguments that follow the dividend, in Guess::scale and in Scaled.
void divisor_emit_inverse(Text *out, Type type, double divisor);
void divisor_emit_tiny_inverse(Text *out, Type type, double divisor);

#endif
