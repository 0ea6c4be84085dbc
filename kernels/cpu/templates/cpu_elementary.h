// The terms of model/elementary/scalar_terms.h for one register of floats or doubles. In these,
// cusim_exp and cusim_expf are read again as lanes_exp and lanes_expf, and so on. A model of floats
// has doubles too, so they do not depend on `real`. This follows cpu_functions.h, once for each
// type.
#define ON_VECTORS 1
#define NAME(name) BY_TYPE(lanes_##name##f, lanes_##name)
#define Real NAME(Real)
#define Bits NAME(Bits)
#define Truth NAME(Truth)

typedef BY_TYPE(float, double) Real __attribute__((vector_size(VECTOR_BYTES)));
typedef BY_TYPE(uint32_t, uint64_t) Bits __attribute__((vector_size(VECTOR_BYTES)));
typedef BY_TYPE(int32_t, int64_t) Truth __attribute__((vector_size(VECTOR_BYTES)));

#define ALL(a) ((a) - (Real){0}) // of a scalar or a vector
#define BITS_OF(a) ((Bits)(a))
#define FROM_BITS(a) ((Real)(a))
#define PICK(truth, a, b) ((Real)lanes_select((Ints)(truth), (Ints)ALL(a), (Ints)ALL(b)))
#define ANY(truth) lanes_any((Ints)(truth))
#define FMA(a, b, c) NAME(fused)(ALL(a), ALL(b), ALL(c))
#define ABS(a) FROM_BITS(BITS_OF(a) & ~SIGN_MASK)
#define SQRT(a) VECTOR_SQRT(a)
#define RINT(a) VECTOR_RINT(a)
#define AT_MOST(a, limit)                                                                          \
    INSTRUCTION("vmin", "%2, %1, %0", ALL(limit), a, PICK((a) > (limit), limit, a))
#define AT_LEAST(a, limit)                                                                         \
    INSTRUCTION("vmax", "%2, %1, %0", ALL(limit), a, PICK((a) < (limit), limit, a))

DEFINE_FMA(NAME(fused), Real)
