// The terms of model/elementary/scalar_terms.h for whole vectors, in which cusim_exp and the rest
// are read again as lanes_exp and so on. It follows cpu_functions.h.
#ifndef CUSIM_KERNELS_CPU_ELEMENTARY_H
#define CUSIM_KERNELS_CPU_ELEMENTARY_H

typedef BY_TYPE(uint32_t, uint64_t) LaneBits __attribute__((vector_size(VECTOR_BYTES)));

#define ON_VECTORS 1
#define Real Reals
#define Bits LaneBits
#define Truth Ints
#define NAME(name) lanes_##name

#define ALL(a) ((a) - (Reals){0}) // of a scalar or a vector
#define BITS_OF(a) ((Bits)(a))
#define FROM_BITS(a) ((Reals)(a))
#define PICK(truth, a, b) ((Reals)lanes_select((Ints)(truth), (Ints)ALL(a), (Ints)ALL(b)))
#define ANY(truth) lanes_any((Ints)(truth))
#define FMA(a, b, c) lanes_fma(ALL(a), ALL(b), ALL(c))
#define ABS(a) lanes_abs(a)
#define SQRT(a) lanes_sqrt(a)
#define RINT(a) lanes_round(a)
#define AT_MOST(a, limit) lanes_at_most(a, ALL(limit))
#define AT_LEAST(a, limit) lanes_at_least(a, ALL(limit))

#endif
