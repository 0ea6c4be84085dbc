// A time step as it is written: the rates, and then the statements and inner loops of
// time.each_stage and `update`.
#ifndef CUSIM_MODEL_LOWER_STEP_H
#define CUSIM_MODEL_LOWER_STEP_H

#include "model/lower/statement.h"

// A statement, or a loop if it has a body.
typedef struct Action {
    Statement statement;
    struct Action *body;
    int body_count;
    int64_t repeat;
    int64_t every; // 0 or 1 for each step
    Root until;    // its expression is a truth, or NO_NODE
} Action;

// Whether a loop's passes are not certain to be made.
static inline bool action_is_conditional(const Action *action) {
    return action->every > 1 || action->until.expression;
}

typedef struct {
    Statement rates[MOST_FIELDS];
    int rate_count;
    ScalarTarget scalar_rates[MOST_SCALARS];
    int scalar_rate_count;
    Action *actions; // those of each stage come first, as the last stage precedes `update`
    int action_count, stage_action_count;
} Step;

// Noise has 32 bits for the pass of a loop.
#define MOST_PASSES 0x1p32

MUST_CHECK Status step_bind(Lowering *lowering, Step *step);

#endif
