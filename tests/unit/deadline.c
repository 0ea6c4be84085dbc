#include "sim/deadline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void a_small_run_uses_nearly_all_its_time(void **state) {
    (void)state;
    Deadline deadline = {.limit = 60, .chunk_seconds = 0.1, .state_bytes = 1e4, .frame_bytes = 1e4};
    assert_in_range(10 * deadline_last_start(&deadline), 580, 597);
}

static void a_large_run_leaves_time_for_its_checkpoint(void **state) {
    (void)state;
    Deadline deadline = {.limit = 3600, .chunk_seconds = 0.1, .state_bytes = 1e12};
    assert_in_range(deadline_last_start(&deadline), 1700, 1800);
    deadline.disk_rate = 2e9;
    assert_in_range(deadline_last_start(&deadline), 3600 - 1000, 3600 - 500);
    deadline.checkpoint_seconds = 100;
    assert_in_range(deadline_last_start(&deadline), 3600 - 200, 3600 - 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_run_uses_nearly_all_its_time),
        cmocka_unit_test(a_large_run_leaves_time_for_its_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
