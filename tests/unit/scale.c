#include "base/memory.h"
#include "base/text.h"
#include "io/colours.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static void assert_labels(Scale scale, int most, const char *expected) {
    Ticks ticks = scale_ticks(&scale, most);
    Text labels = {0};
    for (int i = 0; i < ticks.count; i++) {
        text_printf(&labels, "%s%s", i ? " " : "", ticks.items[i].digits);
        if (ticks.items[i].has_exponent)
            text_printf(&labels, "e%d", ticks.items[i].exponent);
    }
    assert_string_equal(text_string(&labels), expected);
    text_free(&labels);
}

static void ticks_are_round(void **state) {
    (void)state;
    assert_labels((Scale){0, 1, false}, 5, "0.0 0.2 0.4 0.6 0.8 1.0");
    assert_labels((Scale){-0.1, 2.5, false}, 3, "0 1 2");
    assert_labels((Scale){1000.01, 1000.31, false}, 3, "1000.1 1000.2 1000.3");
    assert_labels((Scale){-3e-6, 3e-6, false}, 3, "-2e-6 0 2e-6");
    assert_labels((Scale){1e7, 2e7, false}, 2, "1.0e7 1.5e7 2.0e7");
    assert_labels((Scale){1e-7, 3, true}, 4, "e-6 e-4 e-2 e0");
    assert_labels((Scale){2, 4, true}, 2, "2 3 4");
}

static void assert_usable(double low, double high, bool log) {
    Scale tight = scale_between(low, high, log), scale = scale_with_margin(&tight);
    assert_true(scale.low < scale.high && isfinite(scale.low) && isfinite(scale.high));
    assert_true(scale_fraction(&scale, scale.low) == 0 && scale_fraction(&scale, scale.high) == 1);
    Ticks ticks = scale_ticks(&scale, 8);
    assert_in_range(ticks.count, 1, 9);
    for (int i = 0; i < ticks.count; i++) {
        const Tick *tick = &ticks.items[i];
        assert_true(fabs(scale_fraction(&scale, tick->value) - 0.5) < 0.51);
        assert_true(i == 0 || strcmp(tick->digits, tick[-1].digits) != 0 ||
                    tick->exponent != tick[-1].exponent);
    }
}

// Diverging runs give the largest numbers, and decaying ones the smallest.
static void any_bounds_give_a_usable_scale(void **state) {
    (void)state;
    const double bounds[] = {-DBL_MAX,     -1e38,  -1, -DBL_TRUE_MIN,   0,
                             DBL_TRUE_MIN, 1e-299, 1,  1 + DBL_EPSILON, 1 + 1e-11,
                             1e300,        DBL_MAX};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        for (size_t j = i; j < COUNT_OF(bounds); j++) {
            assert_usable(bounds[i], bounds[j], false);
            if (bounds[i] > 0)
                assert_usable(bounds[i], bounds[j], true);
        }
    }
    assert_usable(NAN, NAN, false);
}

static void colours_follow_the_signs(void **state) {
    (void)state;
    const Scale positive = {-1e-9, 4, false}, both = {-1, 4, false}, logarithmic = {1, 100, true};
    assert_int_equal(colour_of_value(&positive, 0), 0x440154);
    assert_int_equal(colour_of_value(&positive, 99), 0xFDE725);
    assert_int_equal(colour_of_value(&logarithmic, 10), colour_of_value(&positive, 2));
    assert_int_equal(colour_of_value(&both, 0), 0xDDDDDD);
    assert_int_equal(colour_of_value(&both, 4), 0xB40426);
    assert_int_equal(colour_of_value(&both, -INFINITY), COLOUR_OF_NAN);
    assert_int_equal(colour_of_value(&logarithmic, 0), COLOUR_OF_NAN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_round),
        cmocka_unit_test(any_bounds_give_a_usable_scale),
        cmocka_unit_test(colours_follow_the_signs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
