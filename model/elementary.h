// exp, log, sin, pow and the other elementary functions, as `cusim_NAME` for double and
// `cusim_NAMEf` for float. They use only operations that IEEE 754 rounds in one way, so they give
// the same bits everywhere. They are within 2 units in the last place of the true value (erf: 4),
// and treat zeros, infinities and NaN as C's do.
//
// The text in elementary/ is written once, and read again for each type. kernels/emit.c puts it
// together in the same order for generated code.
#ifndef CUSIM_MODEL_ELEMENTARY_H
#define CUSIM_MODEL_ELEMENTARY_H

// clang-format off
// NOLINTBEGIN(readability-duplicate-include)
#include "model/arithmetic.h"
#include "model/elementary/coefficients.h"
#include "model/elementary/support.h"

#define BY_TYPE(single, double_) single
#include "model/elementary/scalar_terms.h"
#include "model/elementary/exponential.h"
#include "model/elementary/circular.h"
#include "model/elementary/forget_terms.h"

#define BY_TYPE(single, double_) double_
#include "model/elementary/scalar_terms.h"
#include "model/elementary/exponential.h"
#include "model/elementary/circular.h"
#include "model/elementary/forget_terms.h"
// NOLINTEND(readability-duplicate-include)
// clang-format on

#endif
