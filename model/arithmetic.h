// The operations that C lacks, written once for the host and for generated C and CUDA, which
// include this text. Each real function is `cusim_NAME` for double and `cusim_NAMEf` for float.
#ifndef CUSIM_MODEL_ARITHMETIC_H
#define CUSIM_MODEL_ARITHMETIC_H

#ifdef __CUDACC_RTC__
#define PORTABLE static __device__ __forceinline__
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef int int32_t;
typedef unsigned uint32_t;
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#define PORTABLE static inline __attribute__((always_inline, unused))
#endif

// The remainder in [0, divisor), for a positive divisor.
PORTABLE int64_t cusim_wrap(int64_t index, int64_t divisor) {
    int64_t rest = index % divisor;
    return rest < 0 ? rest + divisor : rest;
}

// Where each kind of boundary finds an index, at any distance from an axis of `size` cells.
PORTABLE int64_t cusim_nearest(int64_t index, int64_t size) {
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

PORTABLE int64_t cusim_reflect(int64_t index, int64_t size) {
    int64_t phase = cusim_wrap(index, 2 * size);
    return phase < size ? phase : 2 * size - 1 - phase;
}

PORTABLE int64_t cusim_mirror(int64_t index, int64_t size) {
    int64_t phase = cusim_wrap(index, size > 1 ? 2 * size - 2 : 1);
    return phase < size ? phase : 2 * size - 2 - phase;
}

typedef struct {
    uint64_t low, high;
} RandomBits;

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
PORTABLE RandomBits cusim_philox(uint64_t key, uint64_t low, uint64_t high) {
    uint32_t a = (uint32_t)low, b = (uint32_t)(low >> 32);
    uint32_t c = (uint32_t)high, d = (uint32_t)(high >> 32);
    uint32_t key_low = (uint32_t)key, key_high = (uint32_t)(key >> 32);
#ifdef __CUDACC_RTC__
#pragma unroll
#else
#pragma GCC unroll 10
#endif
    for (int round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)0xD2511F53U * a, second = (uint64_t)0xCD9E8D57U * c;
        a = (uint32_t)(second >> 32) ^ b ^ key_low;
        b = (uint32_t)second;
        c = (uint32_t)(first >> 32) ^ d ^ key_high;
        d = (uint32_t)first;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
    RandomBits bits = {a | (uint64_t)b << 32, c | (uint64_t)d << 32};
    return bits;
}

// The counter gives 48 bits each to the cell and the step, and 32 to the pass.
PORTABLE RandomBits cusim_draw(uint64_t key, int64_t cell, int64_t step, int64_t pass) {
    return cusim_philox(key, (uint64_t)cell ^ (uint64_t)pass << 48,
                        (uint64_t)step ^ (uint64_t)pass >> 16 << 48);
}

PORTABLE double cusim_fraction(uint64_t bits) {
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

PORTABLE float cusim_fractionf(uint64_t bits) {
    return (float)(int32_t)(bits >> 40) * 0x1p-24F;
}

// min and max give NaN if either operand is one, and order -0 below +0.
#define CUSIM_EXTREMES(real, f)                                                                    \
    PORTABLE real cusim_min##f(real a, real b) {                                                   \
        return (a < b) | (a != a) | ((a == b) & (copysign##f((real)1, a) < 0)) ? a : b;            \
    }                                                                                              \
    PORTABLE real cusim_max##f(real a, real b) {                                                   \
        return (a > b) | (a != a) | ((a == b) & (copysign##f((real)1, a) > 0)) ? a : b;            \
    }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
PORTABLE float cusim_minf(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

PORTABLE float cusim_maxf(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

// A minimum is negative if `a` is, and a maximum only if `a` is. That settles the zeros.
PORTABLE double cusim_min(double a, double b) {
    return __longlong_as_double(__double_as_longlong((a < b) | (a != a) ? a : b) |
                                (__double_as_longlong(a) & 1ULL << 63));
}

PORTABLE double cusim_max(double a, double b) {
    return __longlong_as_double(__double_as_longlong((a > b) | (a != a) ? a : b) &
                                (__double_as_longlong(a) | ~0ULL >> 1));
}
#else
CUSIM_EXTREMES(float, f)
CUSIM_EXTREMES(double, )
#endif

#ifdef __CUDACC_RTC__
template <class T> PORTABLE T multiply_add(T a, T b, T c) {
    return sizeof(T) == sizeof(float) ? (T)fmaf(a, b, c) : (T)fma((double)a, (double)b, (double)c);
}
#endif

// mod and sign are NumPy's.
#define CUSIM_REAL_FUNCTIONS(real, f)                                                              \
    PORTABLE real cusim_mod##f(real a, real b) {                                                   \
        real rest = fmod##f(a, b);                                                                 \
        return rest == 0 ? copysign##f((real)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;      \
    }                                                                                              \
    PORTABLE real cusim_sign##f(real a) {                                                          \
        return a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a;                                            \
    }                                                                                              \
    PORTABLE real cusim_uniform##f(uint64_t key, int64_t cell, int64_t step, int64_t pass) {       \
        return cusim_fraction##f(cusim_draw(key, cell, step, pass).low);                           \
    }

CUSIM_REAL_FUNCTIONS(float, f)
CUSIM_REAL_FUNCTIONS(double, )

#endif
