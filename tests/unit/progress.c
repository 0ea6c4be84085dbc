#include "app/progress.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

static void reach(Progress *progress, int64_t step) {
    progress_update(progress, &(cusim_progress){.step = step,
                                                .steps = 2001001,
                                                .fraction = (double)step / 2001001,
                                                .cells = 1e6});
}

// Winding the clock of the progress back saves waiting.
static void a_log_gets_a_plain_line_every_ten_seconds(void **state) {
    (void)state;
    FILE *log = tmpfile();
    assert_non_null(log);
    int saved = dup(STDERR_FILENO);
    assert_int_equal(dup2(fileno(log), STDERR_FILENO), STDERR_FILENO);

    Progress progress = {0};
    reach(&progress, 1000);
    progress.shown_at -= 2;
    reach(&progress, 1500);
    progress.shown_at -= 999998;
    reach(&progress, 2000000);
    reach(&progress, 2000001);

    assert_int_equal(dup2(saved, STDERR_FILENO), STDERR_FILENO);
    char text[200] = "";
    assert_true(pread(fileno(log), text, sizeof text - 1, 0) > 0);
    assert_string_equal(text, "cusim:  99%, step 2000000 of 2001001, 2.00 Mcell/s, 0:08:21 left\n");
    assert_int_equal(fclose(log), 0);
    assert_int_equal(close(saved), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_log_gets_a_plain_line_every_ten_seconds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
