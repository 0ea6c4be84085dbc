#include "sim/pacer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

// Returns the longest chunk, in seconds. A device that is `late` is waited for one chunk behind.
static double simulate(Pacer *pacer, double step_seconds, int late) {
    double longest = 0, previous = 0;
    for (int i = 0; i < 80; i++) {
        double seconds = (double)pacer->chunk * step_seconds;
        longest = seconds > longest ? seconds : longest;
        pacer_adjust(pacer, pacer->chunk, late ? previous : seconds);
        previous = seconds;
    }
    return longest;
}

static void chunks_settle_on_whole_passes_of_a_tenth_of_a_second(void **state) {
    (void)state;
    const double step_seconds[] = {1e-9, 1e-6, 1e-3};
    for (int late = 0; late < 2; late++)
        for (int i = 0; i < 3; i++) {
            Pacer pacer = pacer_start(12);
            assert_true(simulate(&pacer, step_seconds[i], late) < 0.3);
            assert_int_equal(pacer.chunk % 12, 0);
            assert_float_equal((double)pacer.chunk * step_seconds[i], 0.1, 0.015);
            assert_float_equal(pacer_seconds(&pacer), 0.1, 0.015);
        }
}

static void a_pass_is_cut_only_if_it_would_delay_a_signal(void **state) {
    (void)state;
    const struct {
        double step_seconds;
        int chunk;
    } cases[] = {{0.04, 16}, {0.2, 3}, {5, 1}};
    for (int i = 0; i < 3; i++) {
        Pacer pacer = pacer_start(16);
        simulate(&pacer, cases[i].step_seconds, 0);
        assert_int_equal(pacer.chunk, cases[i].chunk);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_settle_on_whole_passes_of_a_tenth_of_a_second),
        cmocka_unit_test(a_pass_is_cut_only_if_it_would_delay_a_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
