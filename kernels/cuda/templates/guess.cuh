// Correctly rounded quotients and square roots, several to a branch. The compiler gives each its
// own branch, which exposes its whole latency, and takes its slow path even for a zero.
//
// A Guess computes results that are right unless something leaves the normal range, and notes
// whether anything did. If so, the caller computes them again with `redo`.

#define GUESS __device__ __forceinline__

// The first 20 bits or more of 1 / a and 1 / sqrt(a). A double's low word is 0.
#ifdef __CUDA_ARCH__
#define ROUGH(name, type, instruction, kind, exact)                                                \
    static GUESS type name(type a) {                                                               \
        type result;                                                                               \
        asm(instruction " %0, %1;" : "=" kind(result) : kind(a));                                  \
        return result;                                                                             \
    }
#else
#define ROUGH(name, type, instruction, kind, exact)                                                \
    static GUESS type name(type a) {                                                               \
        return (type)partial_real(partial_bits(exact) & ~0ULL << (sizeof a == 8 ? 32 : 0));        \
    }
#endif
ROUGH(rough_inverse, float, "rcp.approx.ftz.f32", "f", 1.0 / a)
ROUGH(rough_inverse, double, "rcp.approx.ftz.f64", "d", 1.0 / a)
ROUGH(rough_inverse_root, float, "rsqrt.approx.ftz.f32", "f", 1.0 / sqrt((double)a))
ROUGH(rough_inverse_root, double, "rsqrt.approx.ftz.f64", "d", 1.0 / sqrt(a))

static GUESS uint32_t float_bits(float a) {
    uint32_t bits;
    memcpy(&bits, &a, sizeof bits);
    return bits;
}

// Orders doubles by size without the double unit. From 2^1017 on, it is infinite or NaN.
static GUESS float high_word_size(double a) {
    uint32_t high = (uint32_t)(partial_bits(a) >> 32);
    float word;
    memcpy(&word, &high, sizeof word);
    return fabsf(word);
}

static GUESS double with_low_word(double a, uint32_t low) {
    return partial_real((partial_bits(a) & ~0ULL << 32) | low);
}

struct Guess {
    bool in_range = true;
    // Twice the least operand's bits, less one, which drops its sign and makes a zero the largest.
    uint32_t least_float = ~0U, least_double = ~0U;

    GUESS bool failed() const {
        return !in_range | (least_float < (uint32_t)(127 + LEAST_FLOAT_EXPONENT) << 24) |
               (least_double < (uint32_t)(1023 + LEAST_DOUBLE_EXPONENT) << 21);
    }

    GUESS void refuse_tiny(float a) {
        least_float = min(least_float, 2 * float_bits(a) - 1);
    }

    GUESS void refuse_tiny(double a) {
        least_double = min(least_double, (uint32_t)((2 * partial_bits(a) - 1) >> 32));
    }

    // By a constant whose inverse is high + low; see kernels/cuda/divisor.h.
    GUESS float scale(float a, float high, float low) {
        refuse_tiny(a);
        return fmaf(a, high, a * low);
    }

    GUESS double scale(double a, double high, double low) {
        refuse_tiny(a);
        return fma(a, high, a * low);
    }

    // Newton's steps to the rounded inverse, then a correction by the exact remainder (Markstein,
    // 1990). A divisor out of range, or an overflow, gives NaN or 0.
    GUESS float divide(float a, float b) {
        float inverse = rough_inverse(b);
        inverse = fmaf(inverse, fmaf(-b, inverse, 1), inverse);
        float near = a * inverse, quotient = fmaf(inverse, fmaf(-b, near, a), near);
        in_range &= ((fabsf(a) >= 0x1p-100F) & (fabsf(quotient) >= 0x1p-100F)) |
                    (fabsf(a) == -fabsf(quotient));
        return copysignf(quotient, near);
    }

    // The low word lifts the inverse of the largest significand off a tie.
    GUESS double divide(double a, double b) {
        double inverse = with_low_word(rough_inverse(b), 1), error = fma(-b, inverse, 1.0);
        inverse = fma(inverse, fma(error, error, error), inverse);
        inverse = fma(inverse, fma(-b, inverse, 1.0), inverse);
        double near = a * inverse, quotient = fma(inverse, fma(-b, near, a), near);
        const float least = high_word_size(0x1p-960);
        in_range &= (((high_word_size(a) >= least) & (high_word_size(quotient) >= least)) |
                     (fabs(a) == -fabs(quotient))) &
                    (high_word_size(b) <= high_word_size(0x1p1016));
        return copysign(quotient, near);
    }

    // The addend keeps a zero's inverse root finite, and is lost on any other operand in range.
    GUESS float root(float a) {
        refuse_tiny(a);
        in_range &= !(a > 0x1p126F);
        float inverse = rough_inverse_root(a + 0x1p-126F), near = a * inverse;
        return fmaf(-fmaf(near, near, -a), 0.5F * inverse, near);
    }

    // The hardest roundings may turn on the seed's low word, so it is that of CUDA's own sqrt.
    GUESS double root(double a) {
        refuse_tiny(a);
        in_range &= high_word_size(a) <= high_word_size(0x1p1016);
        double inverse = with_low_word(rough_inverse_root(a + 0x1p-1022),
                                       (uint32_t)(partial_bits(a) >> 32) - 0x03500000U);
        double error = fma(a, -(inverse * inverse), 1.0);
        inverse = fma(fma(error, 0.375, 0.5), inverse * error, inverse);
        double near = a * inverse;
        return fma(-fma(near, near, -a), 0.5 * inverse, near);
    }
};

template <class T> static GUESS constexpr T power_of_two(int exponent) {
    T power = 1;
    for (; exponent; exponent -= exponent > 0 ? 1 : -1)
        power *= exponent > 0 ? 2 : 0.5;
    return power;
}

// A diffusing blob has a wide rim of tiny values, so they must be nearly as quick as the rest.
// Markstein's correction holds among subnormals too, once the remainder is lifted into the normal
// range. kernels/cuda/divisor.c works out the five numbers.
template <class T> struct Scaled { T &result, a, inverse, lifted, lift, first, second; };

template <class T> static GUESS T scale_if_tiny(Scaled<T> own) {
    constexpr bool IS_FLOAT = sizeof(T) == 4;
    constexpr T LEAST = power_of_two<T>(IS_FLOAT ? LEAST_FLOAT_EXPONENT : LEAST_DOUBLE_EXPONENT);
    T near = own.a * own.inverse, excess = multiply_add(own.lifted, near, own.a * own.lift);
    T quotient = multiply_add(-excess * own.first, own.second, near);
    return (IS_FLOAT ? fabsf((float)own.a) : fabs((double)own.a)) < LEAST ? quotient : own.result;
}

// The other careful forms are calls, which keeps the march short enough for the instruction cache.
#define CAREFUL static __device__ __noinline__

// Every float is a normal double, and a quotient this close rounds to the right float, ties
// included. Subnormal fields are common in float32, so this has no slow path of its own.
static GUESS float divide_as_doubles(double a, double b) {
    double rough = rough_inverse(b);
    double inverse = fma(rough, fma(-b, rough, 1.0), rough), near = a * inverse;
    double quotient = fma(inverse, fma(-b, near, a), near);
    return (float)(fabs(quotient) > 0 ? quotient : a * rough);
}

CAREFUL float careful_divide(float a, float b) {
    return divide_as_doubles(a, b);
}

CAREFUL double careful_divide(double a, double b) {
    return a / b;
}

CAREFUL float careful_root(float a) {
    return sqrtf(a);
}

CAREFUL double careful_root(double a) {
    return sqrt(a);
}

// Four at once hide each other's latency.
CAREFUL float4 careful_divide(float4 a, float4 b) {
    return {divide_as_doubles(a.x, b.x), divide_as_doubles(a.y, b.y), divide_as_doubles(a.z, b.z),
            divide_as_doubles(a.w, b.w)};
}

// Computes a batch again. Its arguments are, for each member, a Scaled or one of these.
template <class T> struct Quotient { T &result, a, b; };

template <class T> struct Root { T &result, a; };

static GUESS void redo() {
}

template <class T, class... Rest> static GUESS void redo(Scaled<T> first, Rest... rest);
template <class T, class... Rest> static GUESS void redo(Root<T> first, Rest... rest);
template <class T, class... Rest> static GUESS void redo(Quotient<T> first, Rest... rest);

template <class... Rest>
static GUESS void redo(Quotient<float> p, Quotient<float> q, Quotient<float> r, Quotient<float> s,
                       Rest... rest) {
    float4 all = careful_divide(float4{p.a, q.a, r.a, s.a}, float4{p.b, q.b, r.b, s.b});
    p.result = all.x, q.result = all.y, r.result = all.z, s.result = all.w;
    redo(rest...);
}

template <class T, class... Rest> static GUESS void redo(Scaled<T> first, Rest... rest) {
    first.result = scale_if_tiny(first);
    redo(rest...);
}

template <class T, class... Rest> static GUESS void redo(Root<T> first, Rest... rest) {
    first.result = careful_root(first.a);
    redo(rest...);
}

template <class T, class... Rest> static GUESS void redo(Quotient<T> first, Rest... rest) {
    first.result = careful_divide(first.a, first.b);
    redo(rest...);
}
