// A solve's equation as a linear system A x = b, for one place in the step.
//
// x is the field's unknown cells, with walls that are as the field's but have g = 0. b holds all
// else: the other terms, the held cells and the walls' g.
#ifndef CUSIM_MODEL_SOLVE_SYSTEM_H
#define CUSIM_MODEL_SOLVE_SYSTEM_H

#include "model/lower/leaves.h"
#include "model/solve/equation.h"
#include "model/solve/survey.h"

// "Squared" is the square of a 2-norm.
typedef enum {
    // Of the operator, from its set-up.
    NUMBER_GAIN, // makes the diagonal positive, and the largest row about 1
    NUMBER_LARGEST_ROW,
    NUMBER_HIGHEST_DIAGONAL,
    NUMBER_LOWEST_DIAGONAL,
    NUMBER_LEAK,  // positive if A changes a constant
    NUMBER_DOUBT, // 1 if its signs alone do not show that it leaves no more freedom than that
    NUMBER_UNKNOWNS,
    NUMBER_TOTAL_WEIGHT,
    // Of a solve.
    NUMBER_PROBED, // 1 once the doubt has been settled
    NUMBER_SCALE,  // a power of two, by which b and x are multiplied
    NUMBER_LARGEST_RIGHT,
    NUMBER_RIGHT_SUM,
    NUMBER_TAKEN_SUM, // of what was taken out of b before it was rounded
    NUMBER_TOLERANCE,
    // Rounding may end it short of that, but only with the residual that the iterations carry
    // along,
    // and the true one, at most these shares of b.
    NUMBER_PROGRESS,
    NUMBER_CEILING,
    NUMBER_LIMIT,
    NUMBER_ITERATIONS,
    NUMBER_SETTLED, // 1 if the iterations have ended by their own tests
    NUMBER_RIGHT_SQUARED,
    NUMBER_RESIDUAL_SQUARED,
    NUMBER_ROUNDING_SQUARED, // of each row's size times x
    NUMBER_SOLUTION_SQUARED,
    NUMBER_STEP_SQUARED,
    NUMBER_RESIDUAL_SUM,
    NUMBER_SOLUTION_SUM,
    NUMBER_METHOD, // and those after it are the Krylov method's own
    NUMBER_COUNT = NUMBER_METHOD + 10
} SolveNumber;

// A compact operator, before walls and held cells are folded in.
typedef struct {
    NodeId links[AXES][2], mass;
} Star;

typedef struct {
    Lowering *lowering;
    const Statement *statement;
    const Solve *solve;
    Context context;
    Terms cells, numbers; // in the program's precision, and in float64

    Linear linear;  // A without the mask, on VECTOR_HELD
    NodeId present; // the field, with its walls' values in the nodes that they hold
    NodeId unknown; // whether the cell is one
    bool stores_mask;
    // A row at a mirror wall stands for half a cell, and is halved so that A stays symmetric.
    NodeId weight;
    Side walls[AXES][2]; // for the first cell outside
    Survey survey;
    bool is_uniform, is_steady;

    // Set by compact.c.
    Star star;
    NodeId row_size;                    // about the sum of the sizes of a row's coefficients
    int multigrids[2], multigrid_count; // applied one after the other
} System;

// Appends the stages that store b in VECTOR_RIGHT, and what the system's formulas read.
MUST_CHECK Status system_open(Lowering *lowering, const Context *context,
                              const Statement *statement, Stages *stages, System *system);

// A times a vector.
NodeId system_apply(const System *system, SolveVector vector);

// Whether the neighbour across a face is an unknown, if it is inside the grid.
NodeId system_is_unknown_beside(const System *system, int axis, int side);

// Whether a cell lies at a wall.
NodeId system_is_at_wall(const System *system, int axis, int side);

// Whether A is symmetric with its walls, as far as the survey can tell.
bool system_is_symmetric(const System *system);

static inline int system_field(const System *system, SolveVector vector) {
    return system->solve->first_vector + (int)vector;
}

static inline NodeId system_vector(const System *system, SolveVector vector) {
    return term_field(system->lowering, system_field(system, vector));
}

static inline int system_slot(const System *system, int number) {
    return system->solve->first_scalar + number;
}

static inline NodeId system_number(const System *system, int number) {
    return term_scalar(system->numbers, system_slot(system, number));
}

// Whether constants are in A's null space, and so are taken out of b.
static inline bool system_floats(const System *system) {
    return system->solve->mean.expression != NO_NODE;
}

// Whether b loses its mean before it is stored, since that would round it.
static inline bool system_centres_early(const System *system) {
    return system_floats(system) && system->cells.type != system->numbers.type;
}

// A vector with a share of `sum` taken from each unknown, if the system floats.
NodeId system_without_sum(const System *system, NodeId vector, NodeId sum);

#endif
