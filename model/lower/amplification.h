// Von Neumann's analysis of a whole step: the matrix by which it multiplies one wave in the fields.
// Walls are ignored, and coefficients are frozen at one cell.
#ifndef CUSIM_MODEL_LOWER_AMPLIFICATION_H
#define CUSIM_MODEL_LOWER_AMPLIFICATION_H

#include "model/lower/step_formulas.h"

typedef struct {
    double dt;
    double wavenumber[AXES]; // in radians a cell
    // Without a cell, only constant coefficients are known, and the next four are not used.
    const int64_t *cell;
    int64_t step;
    double time;
    const double *values; // of the fields there
    bool linearize;       // about those values; else only linear formulas are known
} Probe;

// Row and column i belong to fields[i]. An entry that is not known is NaN.
typedef struct {
    int n;
    int fields[MOST_FIELDS];
    FieldSet inputs[MOST_FIELDS];
    double complex *entries;
} WaveMatrix;

// The matrix of the step, and that of the rates alone, in an arena.
WaveMatrix amplification_of_step(const Program *program, const Probe *probe, Arena *arena);
WaveMatrix amplification_of_rates(const Program *program, const Probe *probe, Arena *arena);

// The logarithm of the largest gain among the `wanted` fields and those `among` that they depend
// on. NaN if it is not known.
double amplification_growth(const WaveMatrix *matrix, FieldSet wanted, FieldSet among);

// The logarithm of a wave's gain in one step, and the part of it that a smaller dt would take away
// over the same time. That is 0 unless it is most of it, and both are NaN if they are not known.
typedef struct {
    double whole, numerical;
} WaveGrowth;

WaveGrowth amplification_split(const Program *program, Probe probe, FieldSet wanted,
                               FieldSet among);

#endif
