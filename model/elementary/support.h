// What the elementary functions of every type share. It follows arithmetic.h and coefficients.h.
#ifndef CUSIM_MODEL_ELEMENTARY_SUPPORT_H
#define CUSIM_MODEL_ELEMENTARY_SUPPORT_H

// A C compiler inlines as it sees fit, which keeps a model of many calls quick to compile.
#ifdef __CUDACC_RTC__
#define ELEMENTARY PORTABLE
#define RARELY static __device__ __noinline__
#else
#define ELEMENTARY static inline __attribute__((unused))
#define RARELY static __attribute__((noinline, cold, unused))
#endif

#define SCALAR_NAME(name) BY_TYPE(cusim_##name##f, cusim_##name)

#define FRACTION_BITS BY_TYPE(23, 52)
#define SIGN_POSITION BY_TYPE(31, 63)
#define SIGN_MASK BY_TYPE(0x80000000U, 0x8000000000000000U)
#define BITS_OF_ONE BY_TYPE(0x3F800000U, 0x3FF0000000000000U)
#define REAL_INFINITY SCALAR_NAME(real)(BY_TYPE(0x7F800000U, 0x7FF0000000000000U))
#define REAL_NAN SCALAR_NAME(real)(BY_TYPE(0x7FC00000U, 0x7FF8000000000000U))

// Adding this rounds to a whole number, which then stands in the low bits of the sum.
#define ROUNDER BY_TYPE(0x1.8p23F, 0x1.8p52)

#define CUSIM_BIT_CASTS(real, word, f)                                                             \
    PORTABLE word cusim_bits##f(real value) {                                                      \
        word bits;                                                                                 \
        memcpy(&bits, &value, sizeof bits);                                                        \
        return bits;                                                                               \
    }                                                                                              \
    PORTABLE real cusim_real##f(word bits) {                                                       \
        real value;                                                                                \
        memcpy(&value, &bits, sizeof value);                                                       \
        return value;                                                                              \
    }

CUSIM_BIT_CASTS(float, uint32_t, f)
CUSIM_BIT_CASTS(double, uint64_t, )

PORTABLE uint64_t cusim_product_high(uint64_t a, uint64_t b) {
    uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
    return a_high * b_high + (middle >> 32) + ((a_low * b_high + (uint32_t)middle) >> 32);
}

// 64 bits of 2 / pi. Bit 64 is the first after the point.
PORTABLE uint64_t cusim_two_over_pi(int first) {
    static const uint64_t words[] = {TWO_OVER_PI_WORDS};
    return words[first / 64] << first % 64 | words[first / 64 + 1] >> 1 >> (63 - first % 64);
}

// An angle as so many quarter turns, modulo 4, and high + low radians, at most an eighth of a turn.
typedef struct {
    uint32_t quarters;
    double high, low;
} ReducedAngle;

// Payne and Hanek's reduction, for a finite angle of 1 or more. Earlier bits of 2 / pi than the
// 192 used only add whole turns. No double is within 2^-62 of a multiple of a quarter turn, so the
// 126 bits that are kept after the point leave 64 good ones.
#define BY_TYPE(single, double_) double_
PORTABLE ReducedAngle cusim_reduce_exactly(double angle) {
    uint64_t bits = cusim_bits(angle), digits = bits << 12 >> 12 | (uint64_t)1 << 52;
    int first = (int)(bits >> 52) - 1075 + 62;
    uint64_t second = cusim_two_over_pi(first + 64), part = digits * second;
    uint64_t bottom = part + cusim_product_high(digits, cusim_two_over_pi(first + 128));
    uint64_t top =
        digits * cusim_two_over_pi(first) + cusim_product_high(digits, second) + (bottom < part);
    uint64_t quarters = (top + ((uint64_t)1 << 61)) >> 62;
    top -= quarters << 62;

    // The fraction of a quarter turn, in three pieces that doubles hold exactly.
    double large = (double)(int64_t)(top >> 21 << 21) * 0x1p-62;
    double middle = (double)(int64_t)(top << 43 >> 11 | bottom >> 32) * 0x1p-94;
    double sum = large + middle;
    double rest = large - sum + middle + (double)(uint32_t)bottom * 0x1p-126;
    double high = sum * HALF_PI_HIGH;
    double low = fma(rest, HALF_PI_HIGH, fma(sum, HALF_PI_LOW, fma(sum, HALF_PI_HIGH, -high)));
    ReducedAngle reduced = {(uint32_t)quarters, high + low, high - (high + low) + low};
    return reduced;
}
#undef BY_TYPE

#endif
