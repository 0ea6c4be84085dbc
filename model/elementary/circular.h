// The functions of angles and their inverses, in the terms of scalar_terms.h. It follows
// exponential.h. The only branch is to the exact reduction of a huge angle.

// Up to this angle, three parts of pi / 2 reduce it well enough.
#define HUGE_ANGLE BY_TYPE(0x1p16F, 0x1p30)

// The sine of r plus some quarter turns, for |r| <= pi / 4.
PORTABLE Real NAME(sin_reduced)(Real r, Bits quarters) {
    Real z = r * r, sine = FMA(r * z, SIN_SERIES(z), r), cosine = FMA(z, COS_SERIES(z), 1);
    return NAME(flip)(PICK((quarters & 1) == 0, sine, cosine), quarters << (SIGN_POSITION - 1));
}

// The tangent likewise, of r + r_low. After an odd number of quarters, it is -1 / tan.
PORTABLE Real NAME(tan_reduced)(Real r, Real r_low, Bits quarters) {
    Real z = r * r, tail = FMA(r * z, TAN_SERIES(z), FMA(r_low, z, r_low));
    Real tangent = r + tail, tangent_low = r - tangent + tail;
    Truth even = (quarters & 1) == 0;
    Real inverse = -1 / PICK(even, 1, tangent);
    Real error = FMA(inverse, tangent_low, FMA(inverse, tangent, 1));
    return PICK(even, tangent, FMA(inverse, error, inverse));
}

// For an angle that is not negative: its sine, its cosine, or its tangent.
#define ANGLE_SIN 0
#define ANGLE_COS 1
#define ANGLE_TAN 2
RARELY Real NAME(of_huge_angle)(Real a, int function);

PORTABLE Real NAME(of_angle)(Real a, int function) {
    if (ANY(a > HUGE_ANGLE))
        return NAME(of_huge_angle)(a, function);
    Real rounded = FMA(a, TWO_OVER_PI, ROUNDER), k = rounded - ROUNDER;
    Real exact = FMA(k, -HALF_PI_HIGH, a);
    if (function != ANGLE_TAN)
        return NAME(sin_reduced)(FMA(k, -HALF_PI_LOWEST, FMA(k, -HALF_PI_LOW, exact)),
                                 BITS_OF(rounded) + (function == ANGLE_COS ? 1 : 0));
    Real part = k * HALF_PI_LOW, r = exact - part;
    Real r_low = FMA(k, -HALF_PI_LOWEST, exact - r - part - FMA(k, HALF_PI_LOW, -part));
    return NAME(tan_reduced)(r, r_low, BITS_OF(rounded));
}

#if ON_VECTORS
RARELY Real NAME(of_huge_angle)(Real a, int function) {
    return EACH_LANE(a, a, SCALAR_NAME(of_angle)(first[lane], function));
}
#else
RARELY Real NAME(of_huge_angle)(Real a, int function) {
    if (a == REAL_INFINITY)
        return REAL_NAN;
    ReducedAngle reduced = cusim_reduce_exactly(a);
    Real r = (Real)reduced.high;
    if (function == ANGLE_TAN)
        return NAME(tan_reduced)(r, (Real)(reduced.high - r + reduced.low), reduced.quarters);
    return NAME(sin_reduced)(r, reduced.quarters + (function == ANGLE_COS));
}

// Box and Muller's transform. Four times a fraction splits exactly into quarter turns and the rest.
PORTABLE Real NAME(normal)(uint64_t key, int64_t cell, int64_t step, int64_t pass) {
    RandomBits bits = cusim_draw(key, cell, step, pass);
    Real quarters = 4 * NAME(fraction)(bits.high), rounded = quarters + ROUNDER;
    Real r = (quarters - (rounded - ROUNDER)) * HALF_PI_HIGH;
    return SQRT(-2 * NAME(log_usual)(1 - NAME(fraction)(bits.low))) *
           NAME(sin_reduced)(r, BITS_OF(rounded) + 1);
}
#endif

ELEMENTARY Real NAME(sin)(Real x) {
    return NAME(flip)(NAME(of_angle)(ABS(x), ANGLE_SIN), BITS_OF(x));
}

ELEMENTARY Real NAME(cos)(Real x) {
    return NAME(of_angle)(ABS(x), ANGLE_COS);
}

ELEMENTARY Real NAME(tan)(Real x) {
    return NAME(flip)(NAME(of_angle)(ABS(x), ANGLE_TAN), BITS_OF(x));
}

// quarters * pi / 2 + times * asin(s), where s is a up to 1/2. From there on, s is
// sqrt((1 - a) / 2), since asin(a) = pi / 2 - 2 asin(s).
PORTABLE Real NAME(arc)(Real a, Real quarters, Real times) {
    Real rest = FMA(a, -0.5F, 0.5F), root = SQRT(rest);
    Real s = PICK(a > 0.5F, root, a), z = PICK(a > 0.5F, rest, a * a);
    s *= times;
    Real head = FMA(quarters, HALF_PI_HIGH, s);
    Real head_low = FMA(quarters, HALF_PI_LOW, FMA(quarters, HALF_PI_HIGH, -head) + s);
    return head + FMA(s * z, ASIN_SERIES(z), head_low);
}

ELEMENTARY Real NAME(asin)(Real x) {
    Real a = ABS(x);
    return NAME(flip)(NAME(arc)(a, PICK(a > 0.5F, 1, 0), PICK(a > 0.5F, -2, 1)), BITS_OF(x));
}

ELEMENTARY Real NAME(acos)(Real x) {
    Real a = ABS(x);
    return NAME(arc)(a, PICK(a > 0.5F, PICK(x < 0, 2, 0), 1),
                     NAME(flip)(PICK(a > 0.5F, 2, -1), BITS_OF(x)));
}

// The angle of the point (b, a), or of (-b, a) if `left`. It is measured from the nearest axis, or
// from the diagonal if the sides are within a factor of 2, where their difference is exact.
PORTABLE Real NAME(angle)(Real a, Real b, Truth left) {
    Real small = PICK(a > b, b, a), large = PICK(a > b, a, b);
    Truth diagonal = small + small > large;
    Real q = PICK(diagonal, small - large, small) / PICK(diagonal, small + large, large);
    Real quarters = PICK(diagonal, 0.5F, PICK(a > b, 1, 0)), z = q * q;
    quarters = PICK(left, 2 - quarters, quarters);
    q = PICK((a > b) ^ left, -q, q);
    return FMA(quarters, HALF_PI_HIGH, q) + FMA(q * z, ATAN_SERIES(z), quarters * HALF_PI_LOW);
}

ELEMENTARY Real NAME(atan)(Real x) {
    Truth never = ALL(0) > 0;
    return NAME(flip)(NAME(angle)(ABS(x), ALL(1), never), BITS_OF(x));
}

// Halving keeps the sum of the sides finite. Two zeros or two infinities have no quotient.
ELEMENTARY Real NAME(atan2)(Real y, Real x) {
    Real a = ABS(y), b = ABS(x), factor = PICK((a > 1) & (b > 1), 0.5F, 1);
    Real angle = NAME(angle)(PICK(a == b, PICK(a > 0, 1, 0), a * factor),
                             PICK(a == b, 1, b * factor), (BITS_OF(x) & SIGN_MASK) != 0);
    return NAME(flip)(angle, BITS_OF(y));
}
