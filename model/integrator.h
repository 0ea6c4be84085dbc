// The Runge-Kutta methods. In each, a stage needs only the start of the step and the stage before.
#ifndef CUSIM_MODEL_INTEGRATOR_H
#define CUSIM_MODEL_INTEGRATOR_H

#include <stdbool.h>

enum { MOST_RK_STAGES = 4, INTEGRATOR_COUNT = 4 };

// Stage i takes the rate k of the values s that the stage before it produced, or of u, those at the
// start. A method is written in one or both of two forms.
typedef struct {
    const char *name;
    int stages;                       // and its order
    double times[MOST_RK_STAGES + 1]; // of each stage's s, and of the result, in steps
    // Shu and Osher's form, in which stage i produces u + blends[i] * (s - u + dt * k).
    double blends[MOST_RK_STAGES];
    // Butcher's, in which it produces u + times[i + 1] * dt * k, and the last one
    // u + dt / divisor * (the sum of weights[i] * k). This takes another buffer for each field.
    double weights[MOST_RK_STAGES], divisor;
    bool damps_waves; // so it is stable on the imaginary axis, for a short enough step
} Integrator;

// The first is the default.
extern const Integrator integrators[INTEGRATOR_COUNT];

#endif
