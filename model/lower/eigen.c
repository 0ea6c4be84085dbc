// The shifted QR algorithm (Golub and Van Loan, Matrix Computations, section 7.5).
#include "model/lower/eigen.h"

#include <float.h>
#include <math.h>

enum { BALANCING_SWEEPS = 16, MOST_ITERATIONS = 100 };

#define AT(row, column) matrix[(row)*n + (column)]

// Physical constants can differ by many orders of magnitude, which would swamp the small ones.
static void balance(double complex *matrix, int n) {
    for (int pass = 0; pass < BALANCING_SWEEPS * n; pass++) {
        int i = pass % n;
        double row = 0, column = 0;
        for (int j = 0; j < n; j++) {
            row += j == i ? 0 : cabs(AT(i, j));
            column += j == i ? 0 : cabs(AT(j, i));
        }
        if (row == 0 || column == 0)
            continue;
        double scale = sqrt(row) / sqrt(column);
        for (int j = 0; j < n; j++) {
            AT(i, j) /= j == i ? 1 : scale;
            AT(j, i) *= j == i ? 1 : scale;
        }
    }
}

// Applies the similarity whose rotation of rows i and i + 1 takes (a, b) to (r, 0).
static void rotate(double complex *matrix, int n, int i, double complex a, double complex b) {
    if (b == 0)
        return;
    double length = hypot(cabs(a), cabs(b));
    double complex c = a / length, s = b / length;
    for (int j = 0; j < n; j++) {
        double complex upper = AT(i, j), lower = AT(i + 1, j);
        AT(i, j) = conj(c) * upper + conj(s) * lower;
        AT(i + 1, j) = c * lower - s * upper;
    }
    for (int j = 0; j < n; j++) {
        double complex left = AT(j, i), right = AT(j, i + 1);
        AT(j, i) = c * left + s * right;
        AT(j, i + 1) = conj(c) * right - conj(s) * left;
    }
}

// The eigenvalue of the last 2 x 2 block that is nearer its last entry.
static double complex wilkinson_shift(const double complex *matrix, int n, int last) {
    double complex half_gap = (AT(last - 1, last - 1) - AT(last, last)) / 2;
    double complex root = csqrt(half_gap * half_gap + AT(last - 1, last) * AT(last, last - 1));
    return AT(last, last) + half_gap +
           (cabs(half_gap + root) < cabs(half_gap - root) ? root : -root);
}

bool eigen_triangulate(double complex *matrix, int n) {
    balance(matrix, n);
    double norm = 0;
    for (int i = 0; i < n * n; i++)
        norm += cabs(matrix[i]);
    if (!isfinite(norm))
        return false;
    for (int column = 0; column < n - 2; column++)
        for (int i = n - 2; i > column; i--)
            rotate(matrix, n, i, AT(i, column), AT(i + 1, column));

    for (int last = n - 1, iterations = 0; last > 0;) {
        int first = last;
        while (first > 0 && cabs(AT(first, first - 1)) > DBL_EPSILON * norm)
            first--;
        if (first == last) {
            last--;
            iterations = 0;
            continue;
        }
        if (++iterations > MOST_ITERATIONS)
            return false;
        double complex shift = wilkinson_shift(matrix, n, last);
        if (iterations % 10 == 0) // a symmetry can stall it
            shift += cabs(AT(last, last - 1)) * (0.75 + 0.4 * I);
        rotate(matrix, n, first, AT(first, first) - shift, AT(first + 1, first));
        for (int i = first + 1; i < last; i++)
            rotate(matrix, n, i, AT(i, i - 1), AT(i + 1, i - 1));
    }
    return true;
}
