// Operations on whole vectors, lane by lane with the bits of their scalar forms.
#ifndef CUSIM_KERNELS_CPU_LANES_H
#define CUSIM_KERNELS_CPU_LANES_H

#ifndef REAL // when this file is read alone
#include "kernels/cpu/templates/cpu_prelude.h"
#endif

// An int as wide as a real. A bool is one with all of its bits equal.
typedef __typeof__(__builtin_choose_expr(sizeof(real) == 4, (int32_t)0, (int64_t)0)) Lane;

typedef real Reals __attribute__((vector_size(VECTOR_BYTES)));
typedef Lane Ints __attribute__((vector_size(VECTOR_BYTES)));
typedef double Doubles __attribute__((vector_size(VECTOR * sizeof(double))));
typedef real Cells __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real))));

#define CELLS(first) (*(Cells *)(first))

#define LANES_IN(vector) (int)(sizeof(vector) / sizeof(vector)[0])
#define FOR_LANES_OF(vector, name) _Generic((vector)[0], float : name##f, double : (name))

PORTABLE void prefetch_cells(uintptr_t row, int64_t i, int vectors) {
#pragma GCC unroll 4
    for (int cell = 0; cell < vectors * VECTOR; cell += LINE)
        __builtin_prefetch((const real *)row + i + cell, 0, 2);
}

// Has the first cache fetch a row's next line, where each iteration takes a whole one.
PORTABLE void prefetch_next_line(const real *first) {
    if (VECTOR == LINE)
        __builtin_prefetch(first + LINE, 0, 3);
}

// A store that bypasses the caches does not read the line first, which saves that much bandwidth.
PORTABLE void lanes_store(real *first, Reals cells, bool bypasses) {
#ifdef __AVX__
    if (bypasses) {
        __asm__("vmovntps %1, %0" : "=m"(*(Reals *)first) : "v"(cells));
        return;
    }
#endif
    (void)bypasses;
    CELLS(first) = cells;
}

// A vector of a line's values at `indices`, which rise from `first` unless they wrap.
#define LANES_LOOK_UP(Vector, line, count, first, indices)                                         \
    __extension__({                                                                                \
        Vector found = {0};                                                                        \
        if (__builtin_expect((first) >= 0 && (first) + VECTOR <= (count), 1))                      \
            __builtin_memcpy(&found, (line) + (first), sizeof found);                              \
        else                                                                                       \
            found = __extension__({                                                                \
                Vector each;                                                                       \
                for (int lane = 0; lane < VECTOR; lane++)                                          \
                    each[lane] = LOOK_UP(line, count, (indices)[lane]);                            \
                each;                                                                              \
            });                                                                                    \
        found;                                                                                     \
    })

// Taking +0 away changes no real, not even -0.
PORTABLE Reals all_reals(real value) {
    return value - (Reals){0};
}

#define ALL_DOUBLES(value) ((value) - (Doubles){0})

PORTABLE Ints all_ints(Lane value) {
    return value - (Ints){0};
}

PORTABLE Ints all_bools(bool value) {
    return all_ints(-(Lane)value);
}

PORTABLE Ints lanes_index(Lane first) {
    static const union {
        Lane each[16];
        Ints all;
    } lanes = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    return lanes.all + first;
}

PORTABLE Ints lanes_wrap_once(Ints index, Lane size) {
    return index + ((Ints)(index < 0) & size) - ((Ints)(index >= size) & size);
}

PORTABLE Ints lanes_select(Ints condition, Ints then, Ints otherwise) {
    return (condition & then) | (~condition & otherwise);
}

PORTABLE Ints lanes_sign_bit(Reals a) {
    return (Ints)a & (Ints)all_reals(-0.0F);
}

PORTABLE Reals lanes_abs(Reals value) {
    return (Reals)((Ints)value & ~(Ints)all_reals(-0.0F));
}

// Loads a weight here, once for the vectors of a slice, when there are too many for the registers.
PORTABLE Reals lanes_weight(real value) {
    Reals weight = all_reals(value);
#ifdef __FMA__
    __asm__ volatile("" : "+v"(weight));
#endif
    return weight;
}

// Loads cells that several slices take. Given the choice, compilers load them again for each.
PORTABLE Reals lanes_shared(const real *first) {
    Reals cells = CELLS(first);
#ifdef __FMA__
    __asm__("" : "+v"(cells));
#endif
    return cells;
}

// The cells from `shift` on. Where a vector fills a line, such a load spans two and is slow, so it
// is cut from those two, which its neighbours share.
#if defined(__AVX512F__) && defined(__FMA__)
#define LANES_SHIFTED(line, shift)                                                                 \
    __extension__({                                                                                \
        Reals cut, low = CELLS(line), high = CELLS((line) + LINE);                                 \
        __asm__("valignd %3, %1, %2, %0"                                                           \
                : "=v"(cut)                                                                        \
                : "v"(low), "v"(high), "i"((shift) * sizeof(real) / 4));                           \
        cut;                                                                                       \
    })
#else
#define LANES_SHIFTED(line, shift) CELLS((line) + (shift))
#endif

// Where each lane takes a call of the library, inlining only slows the compiler.
#if defined(__x86_64__) && !defined(__FMA__)
#define FMA_LINKAGE static APART __attribute__((const, unused))
#else
#define FMA_LINKAGE PORTABLE
#endif

// A factor may be read straight from memory, but given that choice clang puts every one there.
#ifdef __clang__
#define FACTOR "v"
#else
#define FACTOR "vm"
#endif

// C has no fma of vectors, and compilers do not always make one of a loop.
#ifdef __FMA__
#define DEFINE_FMA(name, Vector)                                                                   \
    FMA_LINKAGE Vector name(Vector a, Vector b, Vector c) {                                        \
        if (sizeof a[0] == 4)                                                                      \
            __asm__("vfmadd231ps %2, %1, %0" : "+v"(c) : "v"(a), FACTOR(b));                       \
        else                                                                                       \
            __asm__("vfmadd231pd %2, %1, %0" : "+v"(c) : "v"(a), FACTOR(b));                       \
        return c;                                                                                  \
    }
#else
#define DEFINE_FMA(name, Vector)                                                                   \
    FMA_LINKAGE Vector name(Vector a, Vector b, Vector c) {                                        \
        for (int i = 0; i < LANES_IN(a); i++)                                                      \
            c[i] = FOR_LANES_OF(a, fma)(a[i], b[i], c[i]);                                         \
        return c;                                                                                  \
    }
#endif

DEFINE_FMA(lanes_fma, Reals)

#endif
