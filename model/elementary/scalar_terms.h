// The terms that exponential.h and circular.h are written in, for one float or double at a time.
// BY_TYPE(for float, for double) chooses which. cpu_elementary.h has the same terms for vectors.
#define ON_VECTORS 0
#define Real BY_TYPE(float, double)
#define Bits BY_TYPE(uint32_t, uint64_t)
#define Truth bool
#define NAME(name) SCALAR_NAME(name)

#define ALL(a) ((Real)(a))
#define BITS_OF(a) BY_TYPE(cusim_bitsf, cusim_bits)(a)
#define FROM_BITS(a) BY_TYPE(cusim_realf, cusim_real)(a)
#define PICK(truth, a, b) ((truth) ? ALL(a) : ALL(b))
#define ANY(truth) (truth)
#define FMA(a, b, c) BY_TYPE(fmaf, fma)(ALL(a), ALL(b), ALL(c))
#define ABS(a) BY_TYPE(fabsf, fabs)(a)
#define SQRT(a) BY_TYPE(sqrtf, sqrt)(a)
#define RINT(a) BY_TYPE(rintf, rint)(a)

// A NaN stays one.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && BY_TYPE(1, 0)
#define AT_MOST(a, limit) cusim_minf(a, limit)
#define AT_LEAST(a, limit) cusim_maxf(a, limit)
#else
#define AT_MOST(a, limit) PICK((a) > (limit), limit, a)
#define AT_LEAST(a, limit) PICK((a) < (limit), limit, a)
#endif
