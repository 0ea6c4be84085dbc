// From values to positions along an axis or a colour bar, and the ticks that label it.
#ifndef CUSIM_IO_SCALE_H
#define CUSIM_IO_SCALE_H

#include <stdbool.h>
#include <stdint.h>

// What some values span. A bound is NaN if there is no such value.
typedef struct {
    double low, high, lowest_positive; // finite
    bool has_nonfinite;
} Spread;

Spread spread_of(const double *values, int64_t count);
void spread_merge(Spread *spread, const Spread *other);

// low < high, and both are positive if it is logarithmic.
typedef struct {
    double low, high;
    bool log;
} Scale;

// Widens bounds that are too close to tell apart, and makes some up for NaN.
Scale scale_between(double low, double high, bool log);
Scale scale_of_spread(const Spread *spread, bool log);

// A little wider, so that a curve keeps off the frame.
Scale scale_with_margin(const Scale *scale);

// 0 at `low` and 1 at `high`. NaN for a value that has no place: one that is not finite, or not
// positive on a logarithmic scale.
double scale_fraction(const Scale *scale, double value);
double scale_value(const Scale *scale, double fraction);

// A label reads `digits`, or if `has_exponent`, digits x 10^exponent; empty digits stand for 1.
typedef struct {
    double value;
    char digits[32];
    bool has_exponent;
    int exponent;
} Tick;

enum { MOST_TICKS = 16 };

typedef struct {
    Tick items[MOST_TICKS];
    int count;
} Ticks;

// Round values on the scale: at most `most` + 1, for 2 <= most < MOST_TICKS.
Ticks scale_ticks(const Scale *scale, int most);

#endif
