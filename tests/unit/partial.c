#include "kernels/reduction.h"

#include <float.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_same_bits(a, b) assert_int_equal(partial_bits(a), partial_bits(b))
#define SUM(...) sum_of((double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static double rounded(Partial partial) {
    return reduction_value(&(Reduction){.kind = REDUCE_SUM, .factor = 1, .divisor = 1}, partial);
}

static double sum_of(const double *values, size_t count) {
    Partial partial = {0};
    for (size_t i = 0; i < count; i++)
        partial_add(&partial, values[i], false);
    return rounded(partial);
}

// Terms that span 113 bits add exactly in a 128-bit integer, whose conversion rounds to nearest.
static void sums_are_exact_at_every_scale(void **state) {
    (void)state;
    for (int scale = -1074; scale <= 920; scale++) {
        __int128 exact = 0;
        Partial halves[2] = {0};
        for (int i = 0; i < 1 + scale % 40 + 40; i++) {
            RandomBits bits = cusim_philox(1, (uint64_t)scale, (uint64_t)i);
            int64_t digits = (int64_t)bits.low >> (11 + bits.high % 50);
            int shift = (int)(bits.high >> 8 & 0xFFFF) % (scale < -1060 ? 2 : 50);
            exact += (__int128)digits * ((__int128)1 << shift);
            partial_add(&halves[i % 2], ldexp((double)digits, scale + shift), false);
        }
        reduction_merge(REDUCE_SUM, &halves[0], &halves[1]);
        assert_same_bits(rounded(halves[0]), ldexp((double)exact, scale));
    }
}

static void ties_go_to_even_unless_a_far_bit_breaks_them(void **state) {
    (void)state;
    assert_same_bits(SUM(1, 0x1p-53), 1.0);
    assert_same_bits(SUM(1 + 0x1p-52, 0x1p-53), 1 + 0x1p-51);
    assert_same_bits(SUM(1, 0x1p-53, DBL_TRUE_MIN), 1 + 0x1p-52);
    assert_same_bits(SUM(-1, -0x1p-53, -DBL_TRUE_MIN), -1 - 0x1p-52);
    assert_same_bits(SUM(1 + 0x1p-52, 0x1p-53, -DBL_TRUE_MIN), 1 + 0x1p-52);
}

static void nothing_is_lost_between_the_extremes(void **state) {
    (void)state;
    assert_same_bits(SUM(DBL_MAX, DBL_MAX, DBL_TRUE_MIN, -DBL_MAX, -DBL_MAX), DBL_TRUE_MIN);
    assert_same_bits(SUM(DBL_MAX, DBL_MAX, -DBL_MAX), DBL_MAX);
    assert_same_bits(SUM(-DBL_MAX, -DBL_MAX), -INFINITY);
    assert_same_bits(SUM(-3.5, 3.5), 0.0);
    assert_same_bits(SUM(1, INFINITY, INFINITY), INFINITY);
    assert_same_bits(SUM(-INFINITY, 1), -INFINITY);
    assert_same_bits(SUM(-INFINITY, INFINITY), partial_nan());
    assert_same_bits(SUM(-NAN, INFINITY), partial_nan());
}

static void limbs_take_two_to_the_36_terms(void **state) {
    (void)state;
    for (int exponent = 940; exponent < 940 + LIMB_BITS; exponent++) {
        double full = -ldexp(0x1p53 - 1, exponent - 53);
        Partial total = {0};
        partial_add(&total, full, false);
        for (int i = 0; i < 36; i++)
            reduction_merge(REDUCE_SUM, &total, &total);
        assert_same_bits(rounded(total), ldexp(full, 36));
    }
}

static void keys_order_every_number_and_nan_wins(void **state) {
    (void)state;
    const double rising[] = {-INFINITY, -DBL_MAX, -1,      -DBL_TRUE_MIN, -0.0,
                             0.0,       DBL_MIN,  DBL_MAX, INFINITY};
    for (int minimum = 0; minimum < 2; minimum++) {
        for (size_t i = 0; i < COUNT_OF(rising); i++) {
            uint64_t key = partial_key(rising[i], minimum);
            assert_same_bits(partial_extreme(key, minimum), rising[i]);
            assert_true(key > 0 && key < partial_key(-NAN, minimum));
            assert_true(i == 0 || (key < partial_key(rising[i - 1], minimum)) == minimum);
        }
        assert_same_bits(partial_extreme(partial_key(-NAN, minimum), minimum), partial_nan());
    }
}

// The known-answer vectors of Random123 for philox4x32-10, with pairs of words joined.
static void philox_gives_the_published_vectors(void **state) {
    (void)state;
    static const uint64_t vectors[][5] = {
        {0, 0, 0, 0xe169c58d6627e8d5, 0x9b00dbd8bc57ac4c},
        {~0ULL, ~0ULL, ~0ULL, 0x41c83b0e408f276d, 0x6d5451fda20bc7c6},
        {0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e, 0x94fdccebd16cfe09,
         0x24126ea15001e420},
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        RandomBits bits = cusim_philox(vectors[i][0], vectors[i][1], vectors[i][2]);
        assert_int_equal(bits.low, vectors[i][3]);
        assert_int_equal(bits.high, vectors[i][4]);
    }
    assert_true(cusim_fractionf(~0ULL) < 1 && cusim_fraction(~0ULL) < 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_exact_at_every_scale),
        cmocka_unit_test(ties_go_to_even_unless_a_far_bit_breaks_them),
        cmocka_unit_test(nothing_is_lost_between_the_extremes),
        cmocka_unit_test(limbs_take_two_to_the_36_terms),
        cmocka_unit_test(keys_order_every_number_and_nan_wins),
        cmocka_unit_test(philox_gives_the_published_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
