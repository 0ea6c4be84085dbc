#include "model/lower/algebra.h"

#include <math.h>

static NodeId constant_power(Typed *typed, Type real, NodeId base, double exponent) {
    double value = 0;
    if (typed_is_constant(typed, base, &value))
        return typed_number(typed, op_fold(OP_POW, value, exponent, 0));
    NodeId one = typed_number(typed, 1), result = one;
    for (int64_t rest = (int64_t)fabs(exponent); rest > 0; rest /= 2) {
        if (rest % 2)
            result = typed_binary(typed, OP_MULTIPLY, real, base, result);
        if (rest > 1)
            base = typed_binary(typed, OP_MULTIPLY, real, base, base);
    }
    return exponent < 0 ? typed_binary(typed, OP_DIVIDE, real, one, result) : result;
}

// The product of base^(2^k) over the bits k of the exponent.
static NodeId varying_power(Typed *typed, Type real, NodeId base, NodeId exponent) {
    Range range = typed->ranges[exponent];
    NodeId one = typed_number(typed, 1), result = one;
    NodeId size = typed_unary(typed, OP_ABS, real, exponent);
    NodeId negative = typed_binary(typed, OP_LESS, real, exponent, typed_number(typed, 0));
    for (int k = 0; ldexp(1, k) <= fmax(-range.low, range.high); k++) {
        double bit = ldexp(1, k);
        NodeId factor = constant_power(typed, real, base, bit);
        NodeId inverse = range.low < 0 ? constant_power(typed, real, base, -bit) : factor;
        if (inverse != factor)
            factor = typed_apply(typed, OP_SELECT, real, negative, inverse, factor);
        if (factor == one)
            break;
        NodeId low_bits = typed_binary(typed, OP_MOD, TYPE_F64, size, typed_number(typed, 2 * bit));
        NodeId set =
            typed_binary(typed, OP_LESS_EQUAL, TYPE_F64, typed_number(typed, bit), low_bits);
        result = typed_binary(typed, OP_MULTIPLY, real,
                              typed_apply(typed, OP_SELECT, real, set, factor, one), result);
    }
    return result;
}

NodeId algebra_power(Typed *typed, Type real, NodeId base, NodeId exponent) {
    double value = 0;
    bool constant = typed_is_constant(typed, exponent, &value);
    if (constant && value == 0.5)
        return typed_unary(typed, OP_SQRT, real, base);
    if (!typed->ranges[exponent].whole)
        return typed_binary(typed, OP_POW, real, base, exponent);
    return constant ? constant_power(typed, real, base, value)
                    : varying_power(typed, real, base, exponent);
}

bool algebra_is_product(const Typed *typed, Type real, NodeId id) {
    Node node = typed_node(typed, id);
    return node.op == OP_MULTIPLY && node.type == real;
}

NodeId algebra_add_product(Typed *typed, Op op, Type real, NodeId sum, NodeId product) {
    Node node = typed_node(typed, product);
    if (op == OP_SUBTRACT) {
        int negated = typed_node(typed, node.operand[1]).op == OP_CONSTANT;
        node.operand[negated] = typed_unary(typed, OP_NEGATE, real, node.operand[negated]);
    }
    return typed_apply(typed, OP_FMA, real, node.operand[0], node.operand[1], sum);
}

// With two products, fusing one would make a * b - b * a differ from 0.
NodeId algebra_fused_sum(Typed *typed, Op op, Type real, NodeId a, NodeId b) {
    bool second = algebra_is_product(typed, real, b);
    if (algebra_is_product(typed, real, a) == second)
        return typed_binary(typed, op, real, a, b);
    if (second)
        return algebra_add_product(typed, op, real, a, b);
    if (op == OP_SUBTRACT)
        b = typed_unary(typed, OP_NEGATE, real, typed_as(typed, b, real));
    return algebra_add_product(typed, OP_ADD, real, b, a);
}
