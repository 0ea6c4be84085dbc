#include "tests/support/scratch.h"

#include "base/file.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = P_tmpdir "/cusim-test-XXXXXX";

int scratch_enter(void **state) {
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

int scratch_leave(void **state) {
    (void)state;
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void scratch_write(const char *path, const char *contents) {
    Error error;
    assert_int_equal(file_make_parents(path, &error), STATUS_OK);
    assert_int_equal(file_replace(path, contents, strlen(contents), &error), STATUS_OK);
}
