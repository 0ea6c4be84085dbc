// Powers and sums, in fewer or cheaper operations than they are written with.
#ifndef CUSIM_MODEL_LOWER_ALGEBRA_H
#define CUSIM_MODEL_LOWER_ALGEBRA_H

#include "model/lower/typed.h"

// Leaves an OP_POW only where the exponent is neither 1/2 nor known to be whole.
NodeId algebra_power(Typed *typed, Type real, NodeId base, NodeId exponent);

// a + b or a - b, as one fma if exactly one of them is a product.
NodeId algebra_fused_sum(Typed *typed, Op op, Type real, NodeId a, NodeId b);

// sum + product or sum - product, as one fma. `product` is an OP_MULTIPLY of type `real`.
NodeId algebra_add_product(Typed *typed, Op op, Type real, NodeId sum, NodeId product);
bool algebra_is_product(const Typed *typed, Type real, NodeId id);

#endif
