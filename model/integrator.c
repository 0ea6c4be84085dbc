#include "model/integrator.h"

const Integrator integrators[INTEGRATOR_COUNT] = {
    {"euler", 1, {0, 1}, .blends = {1}},
    {"rk2", 2, {0, 1, 1}, .blends = {1, 0.5}, .weights = {1, 1}, .divisor = 2},
    {"rk3", 3, {0, 1, 0.5, 1}, .blends = {1, 0.25, 2.0 / 3}, .damps_waves = true},
    {"rk4", 4, {0, 0.5, 0.5, 1, 1}, .weights = {1, 2, 2, 1}, .divisor = 6, .damps_waves = true},
};
