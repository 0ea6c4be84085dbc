// Eigenvalues of a small complex matrix.
#ifndef CUSIM_MODEL_LOWER_EIGEN_H
#define CUSIM_MODEL_LOWER_EIGEN_H

#include <complex.h>
#include <stdbool.h>

// Leaves the eigenvalues of an n x n matrix on its diagonal, or returns false.
bool eigen_triangulate(double complex *matrix, int n);

#endif
