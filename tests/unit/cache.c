#include "kernels/cache.h"

#include "base/file.h"
#include "tests/support/scratch.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const Text key = {"source and flags", 16, 0}, other_key = {"source and flagz", 16, 0};
static const Text binary = {"\177ELF\0\0code", 10, 0};

static bool finds(const Text *wanted) {
    Text found = {0};
    bool whole = cache_find(wanted, &found);
    assert_int_equal(found.length, whole ? binary.length : 0);
    assert_memory_equal(text_string(&found), binary.bytes, found.length);
    text_free(&found);
    return whole;
}

static size_t count_files(const char *pattern) {
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void an_entry_is_found_by_its_key_alone(void **state) {
    (void)state;
    assert_int_equal(setenv("CUSIM_CACHE_DIR", "new/cache", 1), 0);
    assert_false(finds(&key));
    cache_store(&key, &binary);
    assert_true(finds(&key));
    assert_false(finds(&other_key));
    assert_int_equal(count_files("new/cache/*"), 1);
}

static void any_damage_is_a_miss_and_can_be_mended(void **state) {
    (void)state;
    assert_int_equal(setenv("CUSIM_CACHE_DIR", "damaged", 1), 0);
    cache_store(&key, &binary);
    glob_t found;
    assert_int_equal(glob("damaged/*", 0, NULL, &found), 0);
    Text entry = {0};
    Error error;
    assert_int_equal(file_read(found.gl_pathv[0], 1000, &entry, &error), STATUS_OK);
    for (size_t at = 0; at < entry.length; at++) {
        assert_int_equal(file_replace(found.gl_pathv[0], entry.bytes, at, &error), STATUS_OK);
        assert_false(finds(&key));
        entry.bytes[at] ^= 1;
        assert_int_equal(file_replace(found.gl_pathv[0], entry.bytes, entry.length, &error),
                         STATUS_OK);
        assert_false(finds(&key));
        entry.bytes[at] ^= 1;
    }
    cache_store(&key, &binary);
    assert_true(finds(&key));
    text_free(&entry);
    globfree(&found);
}

static void an_entry_that_others_can_write_is_a_miss(void **state) {
    (void)state;
    assert_int_equal(setenv("CUSIM_CACHE_DIR", "open", 1), 0);
    mode_t mask = umask(0);
    cache_store(&key, &binary);
    umask(mask);
    glob_t found;
    assert_int_equal(glob("open/*", 0, NULL, &found), 0);
    const char *entry = found.gl_pathv[0];
    assert_true(finds(&key));
    for (mode_t mode = 0646; mode <= 0664; mode += 0664 - 0646) {
        assert_int_equal(chmod(entry, mode), 0);
        assert_false(finds(&key));
        cache_store(&key, &binary);
        assert_true(finds(&key));
    }
    if (geteuid() == 0) {
        assert_int_equal(chown(entry, 1, 1), 0);
        assert_false(finds(&key));
        cache_store(&key, &binary);
    }
    assert_int_equal(rename(entry, "open/moved") | symlink("moved", entry), 0);
    assert_false(finds(&key));
    assert_int_equal(unlink(entry) | mkfifo(entry, 0600), 0);
    assert_false(finds(&key));
    globfree(&found);
}

static void the_folder_follows_the_environment(void **state) {
    (void)state;
    assert_int_equal(setenv("CUSIM_CACHE_DIR", "", 1) | setenv("HOME", "home", 1), 0);
    assert_int_equal(setenv("XDG_CACHE_HOME", "xdg", 1), 0);
    cache_store(&key, &binary);
    assert_int_equal(count_files("xdg/cusim/*"), 1);
    assert_int_equal(unsetenv("XDG_CACHE_HOME"), 0);
    cache_store(&key, &binary);
    assert_int_equal(count_files("home/.cache/cusim/*"), 1);
    assert_int_equal(unsetenv("HOME"), 0);
    cache_store(&key, &binary);
    assert_false(finds(&key));
}

static void a_folder_that_cannot_be_made_is_only_a_miss(void **state) {
    (void)state;
    scratch_write("plain", "a file");
    assert_int_equal(setenv("CUSIM_CACHE_DIR", "plain/cache", 1), 0);
    cache_store(&key, &binary);
    assert_false(finds(&key));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_is_found_by_its_key_alone),
        cmocka_unit_test(any_damage_is_a_miss_and_can_be_mended),
        cmocka_unit_test(an_entry_that_others_can_write_is_a_miss),
        cmocka_unit_test(the_folder_follows_the_environment),
        cmocka_unit_test(a_folder_that_cannot_be_made_is_only_a_miss),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
