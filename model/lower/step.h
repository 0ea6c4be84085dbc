// A time step as it is written: the rates, and then the statements and inner loops of `update`.
#ifndef CUSIM_MODEL_LOWER_STEP_H
#define CUSIM_MODEL_LOWER_STEP_H

#include "model/lower/statement.h"

// A statement, or a loop if it has a body.
typedef struct Action {
    Statement statement;
    struct Action *body;
    int body_count;
    int64_t repeat;
} Action;

typedef struct {
    Statement rates[MOST_FIELDS];
    int rate_count;
    Action *actions;
    int action_count;
} Step;

// Noise has 32 bits for the pass of a loop.
#define MOST_PASSES 0x1p32

MUST_CHECK Status step_bind(Lowering *lowering, Step *step);

#endif
