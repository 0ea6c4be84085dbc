// Spans against sets of bits.
#include "model/spans.h"

#include "model/arithmetic.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { SIZE = 24, TRIALS = 2000 };

static uint32_t bits_of(Spans spans) {
    uint32_t bits = 0;
    for (int index = 0; index < SIZE; index++)
        bits |= (uint32_t)spans_hold(spans, index) << index;
    return bits;
}

static Spans draw(uint64_t number) {
    uint64_t bits = cusim_philox(1, number, 0).low;
    int64_t ends[4];
    for (int i = 0; i < 4; i++, bits >>= 16)
        ends[i] = (int64_t)(bits % (SIZE + 1));
    return spans_union(spans_between(ends[0], ends[1]), spans_between(ends[2], ends[3]));
}

// They hold all the bits, and no others if those form at most two runs.
static void assert_covers(Spans spans, uint32_t bits) {
    assert_int_equal(bits & ~bits_of(spans), 0);
    if (__builtin_popcount(bits & ~(bits << 1)) <= 2)
        assert_int_equal(bits_of(spans), bits);
    assert_int_equal(spans_length(spans), __builtin_popcount(bits_of(spans)));
    assert_true(spans.count < 2 || spans.end[0] < spans.begin[1]);
}

static void unions_and_intersections_lose_no_index(void **state) {
    (void)state;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        Spans a = draw(2 * trial), b = draw(2 * trial + 1);
        assert_covers(spans_union(a, b), bits_of(a) | bits_of(b));
        assert_covers(spans_intersection(a, b), bits_of(a) & bits_of(b));
    }
}

static void the_widest_gap_stays(void **state) {
    (void)state;
    Spans three = spans_union((Spans){2, {0, 4}, {2, 6}}, spans_between(20, 22));
    assert_true(spans_equal(three, (Spans){2, {0, 20}, {6, 22}}));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(unions_and_intersections_lose_no_index),
                                       cmocka_unit_test(the_widest_gap_stays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
