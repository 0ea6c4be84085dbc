#include "app/option_values.h"
#include "base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void durations_are_read(void **state) {
    (void)state;
    static const struct {
        const char *text;
        double seconds;
    } cases[] = {{"90s", 90},       {"45m", 2700},          {"2h", 7200},        {"1.5h", 5400},
                 {"1h30m", 5400},   {"1d", 86400},          {"0.25s", 0.25},     {"08:09", 489},
                 {"1:30:00", 5400}, {"2-01:00:05", 176405}, {"48:00:00", 172800}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double seconds;
        assert_true(option_duration(cases[i].text, &seconds));
        assert_true(seconds == cases[i].seconds);
    }
}

static void unclear_durations_are_refused(void **state) {
    (void)state;
    static const char *const cases[] = {"",        "90",   "0s",   "-5s",     "5ms",      "s",
                                        "1m1h",    "1m1m", "1h30", "1e3s",    "1.2.3s",   "1:60",
                                        "1:2:3:4", "1:",   ":5",   "1-02:03", "1:30:00x", "0:00"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double seconds;
        assert_false(option_duration(cases[i], &seconds));
    }
}

static void integers_are_whole_and_decimal(void **state) {
    (void)state;
    int64_t value;
    assert_true(option_integer("010", &value) && value == 10);
    assert_true(option_integer("-3", &value) && value == -3);
    static const char *const bad[] = {"", "2.5", "4x", "0x10", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(option_integer(bad[i], &value));
}

static void ranges_rise(void **state) {
    (void)state;
    double range[2];
    assert_true(option_range("-1,2.5", range) && range[0] == -1 && range[1] == 2.5);
    assert_true(option_range("-2e3:-1", range) && range[0] == -2000 && range[1] == -1);
    static const char *const bad[] = {"1", "1,", ",1", "1,1", "2,1", "0,inf", "nan,1", "0,5,1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(option_range(bad[i], range));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read),
        cmocka_unit_test(unclear_durations_are_refused),
        cmocka_unit_test(integers_are_whole_and_decimal),
        cmocka_unit_test(ranges_rise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
