#include "base/spelling.h"

#include "base/memory.h"
#include "tests/support/scratch.h"

#include <string.h>

static const char *const words[] = {"gain", "boundary", "laplacian", "F", "dx", "dt", "Gain2"};

static const char *nearest(const char *word) {
    return spelling_nearest(word, words, COUNT_OF(words));
}

static void slips_find_their_word(void **state) {
    (void)state;
    assert_string_equal(nearest("gian"), "gain");
    assert_string_equal(nearest("boundry"), "boundary");
    assert_string_equal(nearest("laplace"), "laplacian");
    assert_string_equal(nearest("GAIN"), "gain");
    assert_string_equal(nearest("f"), "F");
}

static void the_first_of_equals_wins(void **state) {
    (void)state;
    assert_string_equal(nearest("dq"), "dx");
}

static void far_words_find_nothing(void **state) {
    (void)state;
    char long_word[1000] = {0};
    memset(long_word, 'g', sizeof long_word - 1);
    assert_null(nearest("velocity"));
    assert_null(nearest("q"));
    assert_null(nearest(long_word));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slips_find_their_word),
        cmocka_unit_test(the_first_of_equals_wins),
        cmocka_unit_test(far_words_find_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
