#include "kernels/cuda/divisor.h"

#include "kernels/cuda/templates/stream_launch.h"
#include "kernels/emit.h"

#include <float.h>
#include <math.h>

// With whole significands A and B of p digits, A / B lies k / B halves of its last place from a
// tie, for some whole k. The roundings before the last can cross a tie only for k well below this.
enum { NEAREST_TIES = 16 };

static double apply(Op op, Type type, double a, double b, double c) {
    return node_apply(&(Node){.op = op, .type = type}, type,
                      (Value[]){{.real = a}, {.real = b}, {.real = c}})
        .real;
}

Inverse divisor_inverse(Type type, double divisor) {
    double high = apply(OP_DIVIDE, type, 1, divisor, 0);
    if (apply(OP_FMA, type, -divisor, high, 1) < 0)
        high = type == TYPE_F32 ? nextafterf((float)high, 0) : nextafter(high, 0);
    return (Inverse){high,
                     apply(OP_DIVIDE, type, apply(OP_FMA, type, -divisor, high, 1), divisor, 0)};
}

static bool rounds_correctly(Type type, double a, double divisor, Inverse inverse) {
    double quotient = apply(OP_DIVIDE, type, a, divisor, 0);
    double rest = apply(OP_MULTIPLY, type, a, inverse.low, 0);
    double nearest = apply(OP_DIVIDE, type, 1, divisor, 0);
    double near = apply(OP_MULTIPLY, type, a, nearest, 0);
    double remainder = apply(OP_FMA, type, -divisor, near, a);
    return apply(OP_FMA, type, a, inverse.high, rest) == quotient &&
           apply(OP_FMA, type, remainder, nearest, near) == quotient;
}

// Tries every significand whose quotient lies that near a tie: A * 2^shift = k, modulo B.
static bool rounds_near_ties(Type type, int digits, int64_t divisor) {
    Inverse inverse = divisor_inverse(type, (double)divisor);
    int twos = __builtin_ctzll((unsigned long long)divisor);
    int64_t odd = divisor >> twos, most = (int64_t)NEAREST_TIES >> twos;
    for (int shift = digits - twos; most > 0 && shift <= digits + 1 - twos; shift++) {
        int64_t unit = 1;
        for (int i = 0; i < shift; i++)
            unit = (unit % 2 ? unit + odd : unit) / 2;
        for (int64_t k = -most; k <= most; k++)
            for (int64_t a = (k * unit % odd + odd) % odd; a < (int64_t)1 << digits; a += odd)
                if (!rounds_correctly(type, (double)a, (double)divisor, inverse))
                    return false;
    }
    return true;
}

// An even whole divisor has subnormal quotients that are exact ties. Rounding the correction must
// hit those, and no others.
static bool rounds_exact_ties(Type type, int digits, double divisor) {
    if (fmod(divisor, 2) != 0)
        return true;
    while (fmod(divisor, 2) == 0)
        divisor /= 2;
    return divisor < ldexp(1, digits) / NEAREST_TIES &&
           apply(OP_MULTIPLY, type, divisor, apply(OP_DIVIDE, type, 1, divisor, 0), 0) == 1;
}

bool divisor_invert(Type type, double divisor, Inverse *inverse) {
    bool single = type == TYPE_F32;
    int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG, exponent;
    double size = fabs(divisor);
    double least_size = ldexp(1, digits - (single ? FLOAT_LIFT_EXPONENT : DOUBLE_LIFT_EXPONENT));
    double least_low =
        single ? ldexp(FLT_MIN, -LEAST_FLOAT_EXPONENT) : ldexp(DBL_MIN, -LEAST_DOUBLE_EXPONENT);
    if (!isfinite(size) || size < least_size)
        return false;
    *inverse = divisor_inverse(type, divisor);
    return fabs(inverse->low) >= least_low && rounds_exact_ties(type, digits, size) &&
           rounds_near_ties(type, digits, (int64_t)ldexp(frexp(size, &exponent), digits));
}

// Only an even whole divisor has exact ties. For it the correction is rounded before it is lowered
// again, which makes them exact.
TinyInverse divisor_tiny_inverse(Type type, double divisor) {
    double lift = ldexp(1, type == TYPE_F32 ? FLOAT_LIFT_EXPONENT : DOUBLE_LIFT_EXPONENT);
    double size = fabs(divisor), inverse = apply(OP_DIVIDE, type, 1, size, 0);
    bool has_ties = fmod(size, 2) == 0;
    return (TinyInverse){.inverse = copysign(inverse, divisor),
                         .lifted = apply(OP_MULTIPLY, type, size, lift, 0),
                         .lift = -copysign(lift, divisor),
                         .first = has_ties ? inverse : 1,
                         .second = apply(OP_DIVIDE, type, has_ties ? 1 : inverse, lift, 0)};
}

static void emit_argument(Text *out, Type type, double divisor, const char *role, double value) {
    text_add(out, ", ");
    emit_derived(out, type, value, role, divisor);
}

void divisor_emit_inverse(Text *out, Type type, double divisor) {
    Inverse inverse = divisor_inverse(type, divisor);
    emit_argument(out, type, divisor, "high", inverse.high);
    emit_argument(out, type, divisor, "low", inverse.low);
}

void divisor_emit_tiny_inverse(Text *out, Type type, double divisor) {
    TinyInverse tiny = divisor_tiny_inverse(type, divisor);
    emit_argument(out, type, divisor, "inverse", tiny.inverse);
    emit_argument(out, type, divisor, "lifted", tiny.lifted);
    emit_argument(out, type, divisor, "lift", tiny.lift);
    emit_argument(out, type, divisor, "first", tiny.first);
    emit_argument(out, type, divisor, "second", tiny.second);
}
