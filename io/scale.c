#include "io/scale.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

// Relative to the values, and absolute: below these, ticks would run out of digits.
static const double NARROWEST = 1e-12, SMALLEST = 1e-300;
static const double MARGIN = 0.04;
// Of a step: a tick this near past an end is kept, as it lies within a line's width of it.
static const double SLACK = 0.005;

Spread spread_of(const double *values, int64_t count) {
    double low = INFINITY, high = -INFINITY, positive = INFINITY;
    bool has_nonfinite = false;
    for (int64_t i = 0; i < count; i++) {
        double value = values[i];
        if (!isfinite(value)) {
            has_nonfinite = true;
            continue;
        }
        low = value < low ? value : low;
        high = value > high ? value : high;
        positive = value > 0 && value < positive ? value : positive;
    }
    return (Spread){isfinite(low) ? low : NAN, isfinite(high) ? high : NAN,
                    isfinite(positive) ? positive : NAN, has_nonfinite};
}

void spread_merge(Spread *spread, const Spread *other) {
    spread->low = fmin(spread->low, other->low);
    spread->high = fmax(spread->high, other->high);
    spread->lowest_positive = fmin(spread->lowest_positive, other->lowest_positive);
    spread->has_nonfinite |= other->has_nonfinite;
}

Scale scale_between(double low, double high, bool log) {
    if (isnan(low) || isnan(high))
        return (Scale){log ? 1 : 0, log ? 10 : 1, log};
    double size = fmax(fabs(low), fabs(high));
    if (size < SMALLEST)
        return (Scale){log ? DBL_TRUE_MIN : 0, log ? SMALLEST : 1, log};
    if (high - low < NARROWEST * size)
        return (Scale){fmax(low - size / 10, -DBL_MAX), fmin(high + size / 10, DBL_MAX), log};
    return (Scale){low, high, log};
}

Scale scale_of_spread(const Spread *spread, bool log) {
    return scale_between(log ? spread->lowest_positive : spread->low, spread->high, log);
}

Scale scale_with_margin(const Scale *scale) {
    return (Scale){fmax(scale_value(scale, -MARGIN), scale->log ? DBL_TRUE_MIN : -DBL_MAX),
                   fmin(scale_value(scale, 1 + MARGIN), DBL_MAX), scale->log};
}

// Halved, so that no difference of two overflows.
static double position(const Scale *scale, double value) {
    return scale->log ? log10(value) : value / 2;
}

double scale_fraction(const Scale *scale, double value) {
    if (!isfinite(value) || (scale->log && value <= 0))
        return NAN;
    double low = position(scale, scale->low);
    return (position(scale, value) - low) / (position(scale, scale->high) - low);
}

double scale_value(const Scale *scale, double fraction) {
    double low = position(scale, scale->low);
    double at = low + fraction * (position(scale, scale->high) - low);
    return scale->log ? pow(10, at) : 2 * at;
}

// The first of 1, 2 and 5 times a power of ten that is at least `wanted`.
static double round_step(double wanted) {
    double power = pow(10, floor(log10(wanted))), ratio = wanted / power - SLACK;
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static int decade_of(double value) {
    return (int)floor(log10(value) + 1e-13);
}

static Ticks linear_ticks(const Scale *scale, int most) {
    Ticks ticks = {0};
    double step = round_step(scale->high / most - scale->low / most);
    double first = ceil(scale->low / step - SLACK), last = floor(scale->high / step + SLACK);
    int exponent = decade_of(fmax(fmax(fabs(first), fabs(last)), 1) * step);
    if (exponent >= -3 && exponent <= 5)
        exponent = 0;
    int decimals = (int)fmax(0, exponent - decade_of(step));
    for (; ticks.count < MOST_TICKS && first + ticks.count <= last; ticks.count++) {
        Tick *tick = &ticks.items[ticks.count];
        tick->value = (first + ticks.count) * step;
        tick->exponent = exponent;
        tick->has_exponent = exponent != 0 && tick->value != 0;
        (void)snprintf(tick->digits, sizeof tick->digits, "%.*f",
                       exponent != 0 && tick->value == 0 ? 0 : decimals,
                       tick->value / pow(10, exponent));
    }
    return ticks;
}

Ticks scale_ticks(const Scale *scale, int most) {
    if (!scale->log)
        return linear_ticks(scale, most);
    double low = log10(scale->low), high = log10(scale->high);
    if (floor(high + SLACK) - ceil(low - SLACK) < 1) // fewer than two powers of ten
        return linear_ticks(scale, most < 5 ? most : 5);
    Ticks ticks = {0};
    int step = (int)fmax(1, round(round_step((high - low) / most)));
    for (int exponent = step * (int)ceil(low / step - SLACK);
         exponent <= high + SLACK && ticks.count < MOST_TICKS; exponent += step)
        ticks.items[ticks.count++] =
            (Tick){.value = pow(10, exponent), .has_exponent = true, .exponent = exponent};
    return ticks;
}
