// The exact functions of whole vectors. Each has the bits of its scalar form, or else both are NaN.
#ifndef CUSIM_KERNELS_CPU_FUNCTIONS_H
#define CUSIM_KERNELS_CPU_FUNCTIONS_H

#ifndef REAL // when this file is read alone
#include "kernels/cpu/templates/cpu_lanes.h"
#endif

// A scalar expression of first[lane] and second[lane], in each lane.
#define EACH_LANE(a, b, expression)                                                                \
    __extension__({                                                                                \
        __typeof__(-(a)) first = (a), second = (b);                                                \
        for (int lane = 0; lane < LANES_IN(first); lane++)                                         \
            first[lane] = (expression);                                                            \
        (void)second;                                                                              \
        first;                                                                                     \
    })

#define OF_REALS(function) FOR_LANES_OF(first, function)

// A function of one register of doubles, on both halves of some Doubles in a model of floats.
#define IN_HALVES(call, a, b)                                                                      \
    __extension__({                                                                                \
        union {                                                                                    \
            Doubles whole;                                                                         \
            lanes_Real half[2];                                                                    \
        } one = {a}, other = {b};                                                                  \
        _Pragma("GCC unroll 2") for (int half = 0; half < 2; half++) {                             \
            lanes_Real first = one.half[half], second = other.half[half];                          \
            one.half[half] = (call);                                                               \
        }                                                                                          \
        one.whole;                                                                                 \
    })

// Sets %0 by one instruction, from `a` as %1 and `b` as %2. Other processors use the expression.
#ifdef __FMA__
#define INSTRUCTION(name, operands, a, b, expression)                                              \
    __extension__({                                                                                \
        __typeof__(-(a)) result;                                                                   \
        if (sizeof result[0] == 4)                                                                 \
            __asm__(name "ps " operands : "=v"(result) : "v"(a), "v"(b));                          \
        else                                                                                       \
            __asm__(name "pd " operands : "=v"(result) : "v"(a), "v"(b));                          \
        result;                                                                                    \
    })
#else
#define INSTRUCTION(name, operands, a, b, expression) (expression)
#endif

#ifdef __AVX512F__
#define ROUND "vrndscale"
#else
#define ROUND "vround"
#endif

#define VECTOR_SQRT(a)                                                                             \
    INSTRUCTION("vsqrt", "%1, %0", a, a, EACH_LANE(a, a, OF_REALS(sqrt)(first[lane])))
#define VECTOR_RINT(a)                                                                             \
    INSTRUCTION(ROUND, "$8, %1, %0", a, a, EACH_LANE(a, a, OF_REALS(rint)(first[lane])))

PORTABLE Reals lanes_sqrt(Reals a) {
    return VECTOR_SQRT(a);
}

PORTABLE Reals lanes_round(Reals a) {
    return VECTOR_RINT(a);
}

PORTABLE Reals lanes_floor(Reals a) {
    return INSTRUCTION(ROUND, "$9, %1, %0", a, a, EACH_LANE(a, a, OF_REALS(floor)(first[lane])));
}

PORTABLE Reals lanes_ceil(Reals a) {
    return INSTRUCTION(ROUND, "$10, %1, %0", a, a, EACH_LANE(a, a, OF_REALS(ceil)(first[lane])));
}

// The bits of `a` if it is less, and else of `b`.
PORTABLE Ints lanes_lesser(Reals a, Reals b) {
    return (Ints)INSTRUCTION("vmin", "%2, %1, %0", a, b,
                             (Reals)lanes_select((Ints)(a < b), (Ints)a, (Ints)b));
}

PORTABLE Ints lanes_greater(Reals a, Reals b) {
    return (Ints)INSTRUCTION("vmax", "%2, %1, %0", a, b,
                             (Reals)lanes_select((Ints)(a > b), (Ints)a, (Ints)b));
}

// A limit is the same in every lane, and neither a NaN nor -0.
PORTABLE Reals lanes_at_most(Reals a, Reals limit) {
    return (Reals)lanes_lesser(limit, a);
}

PORTABLE Reals lanes_at_least(Reals a, Reals limit) {
    Reals greater = (Reals)lanes_greater(limit, a);
    return limit[0] == 0 ? lanes_abs(greater) : greater;
}

// The two orders differ only for a NaN or for zeros. Their bits together are a NaN, or -0.
PORTABLE Reals lanes_min(Reals a, Reals b) {
    return (Reals)(lanes_lesser(a, b) | lanes_lesser(b, a));
}

PORTABLE Reals lanes_max(Reals a, Reals b) {
    Ints one = lanes_greater(a, b), other = lanes_greater(b, a);
    return (Reals)((one | other) ^ lanes_sign_bit((Reals)(one ^ other)));
}

PORTABLE Reals lanes_sign(Reals a) {
    Ints one = lanes_sign_bit(a) | (Ints)all_reals(1);
    return (Reals)lanes_select((Ints)(lanes_abs(a) > 0), one, (Ints)lanes_abs(a));
}

PORTABLE bool lanes_all(Ints truths) {
    typedef uint64_t Words __attribute__((vector_size(VECTOR_BYTES)));
    uint64_t all = UINT64_MAX;
#pragma GCC unroll 8
    for (int i = 0; i < VECTOR_BYTES / 8; i++)
        all &= ((Words)truths)[i];
    return all == UINT64_MAX;
}

// Compilers test a vector a word at a time, which takes longer than a sine.
PORTABLE bool lanes_any(Ints truths) {
#if defined(__AVX512F__)
    uint16_t mask;
    __asm__("vptestmd %1, %1, %0" : "=k"(mask) : "v"(truths));
    return mask;
#elif defined(__AVX__)
    int mask;
    __asm__("vmovmskps %1, %0" : "=r"(mask) : "x"(truths));
    return mask;
#else
    return !lanes_all(~truths);
#endif
}

static APART __attribute__((cold, unused)) Reals mod_each_lane(Reals a, Reals b) {
    return EACH_LANE(a, b, OF_REALS(cusim_mod)(first[lane], second[lane]));
}

// A small quotient rounds down to the true one or to one more, and then the fma is exact.
PORTABLE Reals lanes_mod(Reals a, Reals b) {
    const real small = sizeof(real) == 4 ? 0x1p23F : 0x1p52F;
    Reals size = lanes_abs(b), quotient = lanes_floor(lanes_abs(a) / size);
    if (!lanes_all((Ints)(quotient < small) & (Ints)(size < INFINITY)))
        return mod_each_lane(a, b);
    Reals rest = lanes_fma(-quotient, size, lanes_abs(a));
    rest += (Reals)((Ints)(rest < 0) & (Ints)size);
    Ints turns = (Ints)(rest > 0) & ((Ints)(a < 0) ^ (Ints)(b < 0));
    return (Reals)(lanes_select(turns, (Ints)(size - rest), (Ints)rest) | lanes_sign_bit(b));
}

PORTABLE Ints ints_min(Ints a, Ints b) {
    return lanes_select((Ints)(a < b), a, b);
}

PORTABLE Ints ints_max(Ints a, Ints b) {
    return lanes_select((Ints)(a > b), a, b);
}

PORTABLE Ints ints_abs(Ints a) {
    return ints_max(a, -a);
}

// Few processors convert or divide vectors of 64-bit ints, but most ints are narrow: 32 bits do.
PORTABLE Reals narrow_to_doubles(Ints a) {
    Reals units = all_reals(0x1.8p52F); // the last bit of this double is worth 1
    return (Reals)(a + (Ints)units) - units;
}

PORTABLE Ints ints_mod(Ints a, Lane divisor, bool narrow) {
    typedef int32_t Words __attribute__((vector_size(VECTOR_BYTES)));
    if ((divisor & (divisor - 1)) == 0)
        return a & (divisor - 1);
    if (!narrow || divisor > INT32_MAX)
        return a % divisor + ((Ints)(a % divisor < 0) & divisor);
    Words rest = (Words)a % (int32_t)divisor;
    return (Ints)(rest + ((Words)(rest < 0) & (int32_t)divisor)) & INT32_MAX;
}

// As lanes_min and lanes_max, for loops of scalars. Of cusim_min and cusim_max, compilers make
// branches, which stop vectorisation and which data cannot predict.
#define BRANCHLESS_FUNCTIONS(type, word, f)                                                        \
    PORTABLE type branchless_min##f(type a, type b) {                                              \
        union {                                                                                    \
            type value;                                                                            \
            word bits;                                                                             \
        } one = {a < b ? a : b}, other = {b < a ? b : a};                                          \
        one.bits |= other.bits;                                                                    \
        return one.value;                                                                          \
    }                                                                                              \
    PORTABLE type branchless_max##f(type a, type b) {                                              \
        return -branchless_min##f(-a, -b);                                                         \
    }

BRANCHLESS_FUNCTIONS(float, uint32_t, f)
BRANCHLESS_FUNCTIONS(double, uint64_t, )

#endif
