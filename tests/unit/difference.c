#include "sim/difference.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

// A grid of several pieces, in which every cell is 100 but one.
static const Box whole = {.end = {1000, 300, 3}};
static const int64_t odd_cell[AXES] = {7, 298, 2};

static Status read_cells(void *odd_value, int field, const Box *box, void *cells, Error *error) {
    (void)field, (void)error;
    double *next = cells;
    for (int64_t z = box->begin[2]; z < box->end[2]; z++)
        for (int64_t y = box->begin[1]; y < box->end[1]; y++)
            for (int64_t x = box->begin[0]; x < box->end[0]; x++) {
                bool odd = x == odd_cell[0] && y == odd_cell[1] && z == odd_cell[2];
                *next++ = odd ? *(double *)odd_value : 100;
            }
    return STATUS_OK;
}

static void verdicts(void **state) {
    (void)state;
    struct {
        double value, reference;
        bool equal;
    } cases[] = {
        {1, 1, true},       {NAN, NAN, true},        {INFINITY, INFINITY, true},
        {-0.0, 0.0, false}, {1 + 0x1p-52, 1, false}, {NAN, 1, false},
        {1, NAN, false},    {1, INFINITY, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CellSource values = {read_cells, &cases[i].value, whole};
        CellSource reference = {read_cells, &cases[i].reference, whole};
        Difference found;
        Error error;
        assert_int_equal(difference_find(TYPE_F64, 0, &values, &reference, &found, &error), 0);
        assert_int_equal(found.found, !cases[i].equal);
        if (found.found)
            assert_memory_equal(found.cell, odd_cell, sizeof odd_cell);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(verdicts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
