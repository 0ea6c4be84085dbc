// The symbolic formulas of a step, which the program keeps for the analysis of its stability.
#ifndef CUSIM_MODEL_LOWER_STEP_FORMULAS_H
#define CUSIM_MODEL_LOWER_STEP_FORMULAS_H

#include "model/lower/response.h"
#include "model/lower/step.h"

typedef struct {
    Tape values, condition;
    const int *fields;
    int count;
    bool is_unknown;        // its effect cannot be told from its values
    double usual_condition; // its value all over the middle of the grid, or NaN
} Assignment;

struct StepFormulas {
    bool has_dt;
    bool complete; // else the step is too long to analyse, and the rest is not to be used
    int order;     // of the integrator
    FieldSet rated, evolving;
    const Assignment *rates, *updates; // with loops written out
    int rate_count, update_count;
    Tape initials[MOST_FIELDS]; // of the fields that never change, if they depend on dt
    double cost;                // roughly, the multiplications for one wave
};

void step_formulas_record(Lowering *lowering, const Step *step);

#endif
