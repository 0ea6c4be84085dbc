// The worst difference between two copies of a field.
#ifndef CUSIM_SIM_DIFFERENCE_H
#define CUSIM_SIM_DIFFERENCE_H

#include "io/result/cells.h"

// A zeroed Difference is that of equal bits.
typedef struct {
    bool found;
    double size;        // infinite for NaN against a number, and 0 for -0 against +0
    int64_t cell[AXES]; // the first with that size
    double value, reference;
    double largest; // finite magnitude in the reference
} Difference;

// Collective. Compares all that the ranks own.
MUST_CHECK Status difference_find(Type type, int field, const CellSource *values,
                                  const CellSource *reference, Difference *difference,
                                  Error *error);

// The size as a share of the largest magnitude.
double difference_share(const Difference *difference);

#endif
