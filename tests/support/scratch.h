// A temporary working directory for a group of cmocka tests. Includes cmocka too.
#ifndef CUSIM_TESTS_SUPPORT_SCRATCH_H
#define CUSIM_TESTS_SUPPORT_SCRATCH_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// The group's set-up and tear-down.
int scratch_enter(void **state);
int scratch_leave(void **state);

// Saves a file, making its folders.
void scratch_write(const char *path, const char *contents);

#endif
