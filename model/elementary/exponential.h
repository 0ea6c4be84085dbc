// Exponentials, logarithms and their kin, in the terms of scalar_terms.h. There are no branches,
// so the same text serves vectors. A value whose name ends in _low is what rounding left out of
// the one without.

// `a`, negated if `sign` has its top bit set.
PORTABLE Real NAME(flip)(Real a, Bits sign) {
    return FROM_BITS(BITS_OF(a) ^ (sign & SIGN_MASK));
}

// 2^k, from k + ROUNDER, for a normal result.
PORTABLE Real NAME(two_to)(Real rounded) {
    return FROM_BITS((BITS_OF(rounded) << FRACTION_BITS) + BITS_OF_ONE);
}

// a * 2^k likewise, for twice the range. Only the second product rounds.
PORTABLE Real NAME(scale)(Real a, Real rounded) {
    Bits half = BITS_OF(rounded) >> 1 << FRACTION_BITS;
    return a * FROM_BITS(half + BITS_OF_ONE) * FROM_BITS(BITS_OF(NAME(two_to)(rounded)) - half);
}

// Past this, exp is infinite or 0, and so is half of it.
#define EXP_LIMIT BY_TYPE(105.0F, 747.0)

// Returns r, and sets k + ROUNDER, such that x = k log(2) + r.
PORTABLE Real NAME(exp_reduce)(Real x, Real *rounded) {
    *rounded = FMA(x, LOG2_OF_E, ROUNDER);
    Real k = *rounded - ROUNDER;
    return FMA(k, -LOG_OF_2_LOW, FMA(k, -LOG_OF_2_HIGH, x));
}

PORTABLE Real NAME(exp_near_zero)(Real r) {
    return FMA(FMA(EXP_SERIES(r), r, 1), r, 1);
}

ELEMENTARY Real NAME(exp)(Real x) {
    x = AT_MOST(x, EXP_LIMIT);
    Real rounded, r = NAME(exp_reduce)(AT_LEAST(x, -EXP_LIMIT), &rounded);
    return NAME(scale)(NAME(exp_near_zero)(r), rounded);
}

// exp(|x|) / 2, which is finite a little longer than exp.
PORTABLE Real NAME(half_exp)(Real x) {
    Real rounded, r = NAME(exp_reduce)(AT_MOST(ABS(x), EXP_LIMIT), &rounded);
    return NAME(scale)(NAME(exp_near_zero)(r), rounded - 1);
}

ELEMENTARY Real NAME(cosh)(Real x) {
    Real half = NAME(half_exp)(x);
    return half + 0.25F / half;
}

ELEMENTARY Real NAME(sinh)(Real x) {
    Real a = ABS(x), z = a * a, half = NAME(half_exp)(x);
    Real small = FMA(a * z, SINH_SERIES(z), a), large = half - 0.25F / half;
    return NAME(flip)(PICK(a < 1, small, large), BITS_OF(x));
}

ELEMENTARY Real NAME(tanh)(Real x) {
    Real a = AT_MOST(ABS(x), 20), z = a * a, rounded, r = NAME(exp_reduce)(a + a, &rounded);
    Real small = FMA(a * z, TANH_SERIES(z), a);
    Real large = FMA(1 / FMA(NAME(exp_near_zero)(r), NAME(two_to)(rounded), 1), -2, 1);
    return NAME(flip)(PICK(a < 0.625F, small, large), BITS_OF(x));
}

ELEMENTARY Real NAME(erf)(Real x) {
    Real a = AT_MOST(ABS(x), BY_TYPE(4, 6)); // from there on, it rounds to 1
    Real rounded, r = NAME(exp_reduce)(-FMA(a, ERF_SERIES(a), a), &rounded);
    Real power = NAME(two_to)(rounded);
    return NAME(flip)(FMA(-power, FMA(r * r, EXP_SERIES(r), r), 1 - power), BITS_OF(x));
}

// Returns f, and sets a whole e, such that x = 2^e (1 + f), with 1 + f within a factor sqrt(2) of
// 1. Both are exact, for a positive finite x.
PORTABLE Real NAME(log_reduce)(Real x, Real *e) {
    Truth subnormal = x < BY_TYPE(0x1p-126F, 0x1p-1022);
    Bits least = BITS_OF(ALL(ROOT_OF_HALF));
    Bits moved = BITS_OF(PICK(subnormal, x * 0x1p64F, x)) + (BITS_OF_ONE - least);
    Bits exponent = moved >> FRACTION_BITS;
    *e = FROM_BITS(exponent + BITS_OF(ALL(ROUNDER))) -
         PICK(subnormal, ROUNDER + BY_TYPE(127, 1023) + 64, ROUNDER + BY_TYPE(127, 1023));
    return FROM_BITS(moved - (exponent << FRACTION_BITS) + least) - 1;
}

// log(1 + f) - f. In float64, a polynomial in f itself would take three times as many terms.
PORTABLE Real NAME(log_tail)(Real f) {
#if BY_TYPE(1, 0)
    return f * f * LOG_SERIES(f);
#else
    Real s = f / (2 + f), z = s * s;
    return s * FMA(z, LOG_SERIES(z), -f);
#endif
}

// The logarithm of any x, given that of a positive finite one.
PORTABLE Real NAME(log_special)(Real x, Real usual) {
    return PICK(x > 0, PICK(x < REAL_INFINITY, usual, x), PICK(x == 0, -REAL_INFINITY, REAL_NAN));
}

PORTABLE Real NAME(log_usual)(Real x) {
    Real e, f = NAME(log_reduce)(x, &e);
    return FMA(e, LOG_OF_2_HIGH, f + FMA(e, LOG_OF_2_LOW, NAME(log_tail)(f)));
}

ELEMENTARY Real NAME(log)(Real x) {
    return NAME(log_special)(x, NAME(log_usual)(x));
}

ELEMENTARY Real NAME(log10)(Real x) {
    Real e, f = NAME(log_reduce)(x, &e);
    Real rest = FMA(NAME(log_tail)(f), LOG10_OF_E_HIGH, FMA(f, LOG10_OF_E_LOW, e * LOG10_OF_2_LOW));
    return NAME(log_special)(x, FMA(e, LOG10_OF_2_HIGH, FMA(f, LOG10_OF_E_HIGH, rest)));
}

// log(x) as the result plus *low. A power's relative error is its logarithm's absolute one, so pow
// needs some ten bits more than a Real has. log(1 + f) is 2 atanh(s), for s = f / (2 + f).
PORTABLE Real NAME(log_precisely)(Real x, Real *low) {
    Real e, f = NAME(log_reduce)(x, &e), inverse = 1 / (2 + f);
    Real s = f * inverse, s_low = FMA(-s, f, FMA(s, -2, f)) * inverse;
    Real z = s * s, cube = s * z, cube_low = FMA(s, FMA(s, s, -z), FMA(s, z, -cube));
    Real series = POW_SERIES(z), factor = FMA(z, series, TWO_THIRDS_HIGH);
    Real factor_low = FMA(z, series, TWO_THIRDS_HIGH - factor) + TWO_THIRDS_LOW;
    Real sum = FMA(cube, factor, s + s), sum_low = FMA(cube, factor, s + s - sum);
    sum_low = FMA(cube, factor_low, FMA(cube_low, factor, sum_low));
    sum_low = FMA(s_low + s_low, FMA(z, z, z) + 1, sum_low);
    Real whole = e * LOG_OF_2_HIGH, high = whole + sum;
    *low = FMA(e, LOG_OF_2_LOW, whole - high + sum + sum_low);
    return high;
}

// Only its last addition has an error to speak of, so a result that a Real can hold is exact.
ELEMENTARY Real NAME(pow)(Real x, Real y) {
    Real a = ABS(x), log_low, log_a = NAME(log_special)(a, NAME(log_precisely)(a, &log_low));
    Real product = y * log_a;
    Real product_low = PICK(ABS(product) < EXP_LIMIT, FMA(y, log_low, FMA(y, log_a, -product)), 0);
    product = AT_MOST(product, EXP_LIMIT);
    product = PICK((y == 0) | (a == 1), 0, AT_LEAST(product, -EXP_LIMIT));

    Real rounded = FMA(product, LOG2_OF_E, ROUNDER), k = rounded - ROUNDER;
    Real r = FMA(k, -LOG_OF_2_HIGH, product), r_low = FMA(k, -LOG_OF_2_LOW, product_low);
    Real both = r + r_low, head = 1 + r;
    Real tail = FMA(both * both, EXP_SERIES(both), 1 - head + r + r_low);
    Real size = NAME(scale)(head + tail, rounded);

    Real half = 0.5F * y;
    Real of_whole = PICK(RINT(half) == half, size, NAME(flip)(size, BITS_OF(x)));
    Truth finite = a < REAL_INFINITY;
    return PICK(RINT(y) == y, of_whole, PICK((x < 0) & finite, REAL_NAN, size));
}

// A power of two keeps the squares in range. Infinity wins even over NaN.
ELEMENTARY Real NAME(hypot)(Real x, Real y) {
    Real a = ABS(x), b = ABS(y), large = PICK(a > b, a, b), small = PICK(a > b, b, a);
    Truth huge = large > BY_TYPE(0x1p50F, 0x1p400), tiny = large < BY_TYPE(0x1p-50F, 0x1p-400);
    Real up = ALL(BY_TYPE(0x1p100F, 0x1p700)), down = ALL(BY_TYPE(0x1p-100F, 0x1p-700));
    Real factor = PICK(huge, down, PICK(tiny, up, 1));
    large *= factor;
    small *= factor;
    Real length = SQRT(FMA(large, large, small * small)) * PICK(huge, up, PICK(tiny, down, 1));
    return PICK(a == REAL_INFINITY, a, PICK(b == REAL_INFINITY, b, length));
}
