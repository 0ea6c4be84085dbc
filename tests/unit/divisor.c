// Division by a constant in two operations, against true division of every significand.
#include "kernels/cuda/divisor.h"
#include "tests/support/scratch.h"

#include <math.h>

static bool divides_every_significand(float divisor, Inverse inverse) {
    for (int significand = 1 << 23; significand < 1 << 24; significand++) {
        float a = (float)significand;
        if (fmaf(a, (float)inverse.high, a * (float)inverse.low) != a / divisor)
            return false;
    }
    return true;
}

static void a_divisor_passes_exactly_if_every_quotient_is_right(void **state) {
    (void)state;
    int refused = 0;
    for (int i = 0, passed = 0; passed < 8 || refused < 4; i++) {
        float divisor = (float)((1 << 24) - 1 - 7919 * i) / 1024;
        Inverse inverse;
        bool passes = divisor_invert(TYPE_F32, divisor, &inverse);
        if (passes ? passed++ < 8 : refused++ < 4)
            assert_int_equal(passes, divides_every_significand(divisor, inverse));
    }
}

static void everyday_divisors_pass(void **state) {
    (void)state;
    const double divisors[] = {3, 5, 6, -7, 9, 10, 26, 27, 1000, 0.1, 0.01};
    for (size_t i = 0; i < sizeof divisors / sizeof *divisors; i++) {
        Inverse inverse;
        assert_true(divisor_invert(TYPE_F64, divisors[i], &inverse));
        assert_true(inverse.high * inverse.low > 0);
        assert_true(divisor_invert(TYPE_F32, (float)divisors[i], &inverse));
        assert_true(divides_every_significand((float)divisors[i], inverse));
    }
}

static void divisors_at_the_ends_of_the_range_are_refused(void **state) {
    (void)state;
    const double divisors[] = {0, INFINITY, NAN, 0x3p-149, 0x3p-70, 0x3p100};
    for (size_t i = 0; i < sizeof divisors / sizeof *divisors; i++)
        assert_false(divisor_invert(TYPE_F32, divisors[i], &(Inverse){0}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_divisor_passes_exactly_if_every_quotient_is_right),
        cmocka_unit_test(everyday_divisors_pass),
        cmocka_unit_test(divisors_at_the_ends_of_the_range_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
