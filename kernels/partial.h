// A reduction in progress. Partials combine by integer operations alone, so the result does not
// depend on who adds what, or when. Generated C and CUDA include this text.
//
// A sum over the grid cuts each row into runs of SUM_RUN cells, from x = 0. Cell i of a run is
// added to lane i % SUM_LANES, in rising order, each lane starting at 0. Neighbouring lanes are
// added in pairs, (0 + 1), (2 + 3) and so on, until one value is left. The runs' values are added
// exactly, and rounded once. On the diagonal, and at a single cell, each cell is a run.
//
// A run whose value is not finite may only have overflowed. It is added up again with each cell
// times RUN_SHRINK, in one fma, and that value counts SUM_RUN times.
#ifndef CUSIM_KERNELS_PARTIAL_H
#define CUSIM_KERNELS_PARTIAL_H

#ifndef CUSIM_MODEL_ARITHMETIC_H
#include "model/arithmetic.h"
#endif

enum { SUM_RUN_BITS = 10, SUM_RUN = 1 << SUM_RUN_BITS, SUM_LANES = 128 };
#define RUN_SHRINK (1.0 / SUM_RUN)

// Limbs are narrow enough to take 2^36 terms with no carry between them.
enum { LIMB_BITS = 27, LIMBS = 80, WORD_NAN = LIMBS, WORD_PLUS_INFINITY, WORD_MINUS_INFINITY };
enum { PARTIAL_WORDS = LIMBS + 3, TERM_WORDS = 3 };

// All zero is empty. Sums combine by adding each word; a minimum or maximum keeps its key in
// word 0, and combines by taking the larger.
typedef struct {
    uint64_t word[PARTIAL_WORDS];
} Partial;

// What one number adds to a sum: amount[i] to word[first + i].
typedef struct {
    int first;
    uint64_t amount[TERM_WORDS];
} Term;

PORTABLE uint64_t partial_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PORTABLE double partial_real(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

PORTABLE double partial_nan(void) {
    return partial_real(0x7FF8000000000000ULL);
}

// A larger key wins, and NaN wins over all.
PORTABLE uint64_t partial_key(double value, bool minimum) {
    uint64_t bits = partial_bits(minimum ? -value : value);
    return value != value ? ~0ULL : bits >> 63 ? ~bits : bits | 1ULL << 63;
}

PORTABLE double partial_extreme(uint64_t key, bool minimum) {
    double value = partial_real(key >> 63 ? key & ~(1ULL << 63) : ~key);
    return value != value ? partial_nan() : minimum ? -value : value;
}

PORTABLE bool partial_is_finite(double value) {
    return (partial_bits(value) >> 52 & 0x7FF) != 0x7FF;
}

PORTABLE Term partial_term(double value, bool shrunk) {
    uint64_t bits = partial_bits(value), digits = bits & ((1ULL << 52) - 1);
    int exponent = (int)(bits >> 52 & 0x7FF);
    bool negative = bits >> 63;
    if (exponent == 0x7FF) {
        Term special = {WORD_NAN, {digits != 0, !digits && !negative, !digits && negative}};
        return special;
    }
    if (exponent > 0) {
        digits |= 1ULL << 52;
        exponent--;
    }
    exponent += shrunk ? SUM_RUN_BITS : 0;
    int shift = exponent % LIMB_BITS;
    uint64_t mask = (1ULL << LIMB_BITS) - 1, sign = negative ? ~0ULL : 1;
    Term term = {exponent / LIMB_BITS,
                 {sign * (digits << shift & mask), sign * (digits >> (LIMB_BITS - shift) & mask),
                  sign * (digits >> (2 * LIMB_BITS - shift))}};
    return term;
}

PORTABLE void partial_add(Partial *partial, double value, bool shrunk) {
    Term term = partial_term(value, shrunk);
    for (int i = 0; i < TERM_WORDS; i++)
        partial->word[term.first + i] += term.amount[i];
}

// Carries limbs [low, high) upward, each times `sign`, and returns what is left over.
PORTABLE int64_t partial_carry(Partial *partial, int low, int high, int64_t sign) {
    int64_t carry = 0;
    for (int i = low; i < high; i++) {
        carry += sign * (int64_t)partial->word[i];
        partial->word[i] = (uint64_t)carry & ((1ULL << LIMB_BITS) - 1);
        carry >>= LIMB_BITS;
    }
    return carry;
}

// The sum, rounded to nearest, then times `factor` and over `divisor`, which are positive. Only the
// result can overflow. All limbs outside [low, high) must be zero. Spoils the partial.
PORTABLE double partial_sum_of_limbs(Partial *partial, int low, int high, double factor,
                                     double divisor) {
    bool plus = partial->word[WORD_PLUS_INFINITY], minus = partial->word[WORD_MINUS_INFINITY];
    if (partial->word[WORD_NAN] || (plus && minus))
        return partial_nan();
    if (plus || minus)
        return partial_real(plus ? 0x7FF0000000000000ULL : 0xFFF0000000000000ULL);
    high = high + 2 < LIMBS ? high + 2 : LIMBS;
    bool negative = partial_carry(partial, low, high, 1) < 0;
    if (negative)
        (void)partial_carry(partial, low, high, -1);
    // Gather up to 62 leading bits. Any bit below them sets the last, which settles ties.
    uint64_t digits = 0;
    int exponent = high * LIMB_BITS - 1074;
    bool more = false;
    for (int i = high - 1; i >= low; i--) {
        int taken = LIMB_BITS;
        while (digits >> (62 - taken))
            taken--;
        digits = digits << taken | partial->word[i] >> (LIMB_BITS - taken);
        more |= (partial->word[i] & ((1ULL << (LIMB_BITS - taken)) - 1)) != 0;
        exponent -= taken;
    }
    int width = 0;
    double fraction = frexp((double)(int64_t)(digits | more), &width);
    double size = ldexp(fraction * factor / divisor, exponent + width);
    return negative ? -size : size;
}

#endif
