#include "model/lower/eigen.h"

#include "tests/support/scratch.h"

#include <math.h>

static void assert_eigenvalues(double complex *matrix, int n, const double complex *expected) {
    assert_true(eigen_triangulate(matrix, n));
    for (int i = 0; i < n; i++) {
        double nearest = INFINITY;
        for (int j = 0; j < n; j++)
            nearest = fmin(nearest, cabs(matrix[j * n + j] - expected[i]));
        assert_true(nearest <= 1e-12 * cabs(expected[i]));
    }
}

static void a_cycle_has_the_roots_of_unity(void **state) {
    (void)state;
    enum { N = 6 };
    double complex matrix[N * N] = {0}, roots[N];
    for (int i = 0; i < N; i++) {
        matrix[i * N + (i + 1) % N] = 1;
        roots[i] = cexp(2 * M_PI * I * i / N);
    }
    assert_eigenvalues(matrix, N, roots);
}

static void a_companion_matrix_has_its_polynomials_roots(void **state) {
    (void)state;
    double complex matrix[] = {0, 0, 6, 1, 0, -11, 0, 1, 6};
    assert_eigenvalues(matrix, 3, (double complex[]){1, 2, 3});
}

static void scales_far_apart_do_no_harm(void **state) {
    (void)state;
    double complex matrix[] = {0, 4e20, -1e-20, 0};
    assert_eigenvalues(matrix, 2, (double complex[]){2 * I, -2 * I});
}

static void infinity_is_refused(void **state) {
    (void)state;
    assert_false(eigen_triangulate((double complex[]){1, INFINITY, 1, 1}, 2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_has_the_roots_of_unity),
        cmocka_unit_test(a_companion_matrix_has_its_polynomials_roots),
        cmocka_unit_test(scales_far_apart_do_no_harm),
        cmocka_unit_test(infinity_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
