// How formulas respond to a small wave in the fields, with every coefficient frozen at one cell.
// This is forward differentiation, in which a shift multiplies by the wave's phase. NaN stands for
// what is not known, so a response that depends on an unknown value, as a nonlinear one does on the
// field's own, comes out as NaN.
#ifndef CUSIM_MODEL_LOWER_RESPONSE_H
#define CUSIM_MODEL_LOWER_RESPONSE_H

#include "model/lower/lowering.h"

#include <complex.h>

// The expressions that some roots need, numbered from 1. It outlives the lowering.
typedef struct {
    const Node *nodes;
    int count; // node 0 included
    const NodeId *roots;
    const Stencil *stencils;
    const Entries *arrays;
    int tap_count; // of all its stencils
} Tape;

// `stencils` stands for those of the expressions.
Tape response_record(const Expressions *expressions, const Stencil *stencils, const ExprId *roots,
                     int root_count, Arena *arena);

typedef struct {
    double value;
    FieldSet inputs;       // the fields whose waves reach it
    double complex *gains; // one for each wave; unused if there are no inputs
} Response;

typedef struct {
    const Grid *grid;
    double cell[AXES], time, step, dt;
    bool other_dt;           // not the dt from which the arrays were computed
    double wavenumber[AXES]; // in radians a cell
    int wave_count;
    Response fields[MOST_FIELDS];
} Conditions;

// Gives the response of every node, allocated in the arena.
const Response *response_evaluate(const Tape *tape, const Conditions *conditions, Arena *arena);

#endif
