// What can be told of a linear operator before any field has a value. It chooses the method and the
// levels, so a wrong guess costs iterations, but never gives a wrong solution.
#ifndef CUSIM_MODEL_SOLVE_SURVEY_H
#define CUSIM_MODEL_SOLVE_SURVEY_H

#include "model/solve/linear.h"

typedef struct {
    bool is_compact;       // it reads only a cell and its face neighbours
    bool is_symmetric;     // away from the walls
    bool is_fourth_order;  // fourth differences outweigh second ones in the shortest waves
    double strength[AXES]; // of the links along each axis, in proportion
} Survey;

// Moments that give an operator m + the sum over the axes of (a K + b K^2), where K is the stencil
// (-1, 2, -1): the two that add up to 2 a, and one for b from each side.
LinearWeight moment_link_low, moment_link_high, moment_bend_low, moment_bend_high;

Survey survey_operator(const Linear *linear);

// Whether some formulas are the same in all cells that are not within UNIFORM_RIM of a wall, and
// read no field but that of `linear`.
bool survey_is_uniform(const Linear *linear, const NodeId *roots, int count);

// Whether they are the same at every step, likewise.
bool survey_is_steady(const Linear *linear, const NodeId *roots, int count);

#endif
